/*
 * Feeds a trace's metadata to a viewer. A rotation, a clear or a new daemon writes the file afresh,
 * in another order, and a viewer fails on a declaration that it has had. So this picks the new
 * ones.
 */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "stream/live/broadcast.h"

struct declarations {
    char *folder;           /* where the file is */
    uint64_t offset, epoch; /* how much of it was read, and the broadcast's epoch then */
    struct map sent;        /* hashes of the stream and event classes */
};

void declarations_free(struct declarations *declarations);
/* From now on the file is the one beside this stream file. */
void declarations_locate(struct declarations *declarations, const char *stream_path);
/* Appends some of the declarations that are new, and none only if there is none. */
void declarations_take(struct declarations *declarations, const struct broadcast *broadcast,
                       struct buffer *text);
