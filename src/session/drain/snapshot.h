/* A private copy of the newest records of a ring set, taken while its writers carry on. */
#pragma once

#include "session/drain/drain.h"

struct ring_copy {
    char *bytes;
    uint64_t overwritten_blocks;
    uint64_t lost; /* the ring's count, if it has no record, as on a CPU whose writers use lanes */
    struct ring_mark start;
    VECTOR(struct ring_run) runs;
};

struct snapshot {
    struct stream_group group;
    struct ring_copy *rings;
    struct stack_list stacks; /* which need no copy, as their table only grows */
};

/* The drain must be paused. Takes up to `most_blocks` of each ring, and consumes nothing. */
void snapshot_take(struct snapshot *snapshot, struct drain *drain, uint32_t most_blocks);
/* The most that its streams' files can take, without padding. */
uint64_t snapshot_size(const struct snapshot *snapshot);
/* Drops the oldest block of each ring that has several. Tells whether any had. */
bool snapshot_shorten(struct snapshot *snapshot);
/* The trace's metadata must be in the output already. */
MUST_CHECK struct error *snapshot_write(struct snapshot *snapshot, struct trace_writer *trace,
                                        struct drain_output *output);
void snapshot_free(struct snapshot *snapshot);
