/* Why a snapshot is taken, for its metadata. Times are those of the monotonic clock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct snapshot_cause {
    uint32_t pid, tid; /* the process was running until `end`; 0 if there is no cause */
    uint64_t pid_ns;
    char span[256]; /* that was slow, or "" */
    uint64_t begin, end;
    bool has_ended;
};
