/* Where a session's drains write. It changes only while they are all paused. */
#pragma once

#include "session/store/store.h"

struct drain_output {
    struct store *store; /* NULL if the rings are only read by snapshots */
    char *prefix;        /* of every path: "", or a chunk's folder and a slash */
    uint64_t epoch;      /* moves on whenever files start afresh; never 0 */
    uint64_t cleared;    /* the latest epoch that began by discarding all that came before */

    /* Any thread adds to `bytes`, and to the eventfd `alarm` if that takes it past the limit. */
    uint64_t bytes, byte_limit;
    int alarm;

    uint32_t helpers; /* of all its drains, which count them atomically */
};
