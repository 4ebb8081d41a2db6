/*
 * One ring's files. Each step is noted in the ring before it is taken and confirmed after, so that
 * the next drain can tell from the file's length whether it was.
 */
#pragma once

#include "session/drain/trace.h"
#include "shared/ring/read.h"

struct stream_totals {
    uint64_t recorded;
    uint64_t refused; /* by the ring */
    uint64_t dropped; /* because the store failed */
    uint64_t overwritten, overwritten_blocks;
    uint64_t bytes;
};

/* What carries over from one start of a session to the next. Saved sessions hold it as it is. */
struct stream_place {
    uint64_t epoch; /* of the output */
    uint64_t file_index, file_size;
    uint64_t sequence;
    uint64_t discarded;
    uint64_t discarded_stored; /* as the last packet has it */
    uint64_t file_is_closed;   /* to records, as its last packet has none: see stream_end() */
    uint64_t plain_size;       /* of the file, were it not compressed */
};

struct stream_state {
    struct ring_mark mark; /* everything before it is in the totals */
    struct stream_place place;
    struct stream_totals totals;
};

/* Scripts for LTTng expect a trace that has reached a limit on its size to have just that size. */
enum stream_padding {
    PAD_NOTHING,
    PAD_FULL_FILES, /* up to the limit, once less than a page is left */
    PAD_TO_PAGES,
};

/* What the streams of one ring set have in common. */
struct stream_group {
    struct ring_map map;
    struct drain_output *output;
    struct trace_writer *trace;
    uint32_t stream_id;
    const char *channel;
    uint64_t file_size, file_count; /* 0 is no limit */
    enum stream_padding padding;
};

struct stream_writer {
    const struct stream_group *group;
    uint32_t index;
    uint64_t *notes; /* in the ring; NULL for a copy of a ring, which has no writers */
    uint64_t step;
    uint32_t revision; /* of the state, for other threads that read it; odd while it changes */
    struct stream_state state;
    struct stream_place listed; /* as the trace's list of stream files last had it */
};

/* Of the file at a place, in the store; to be freed. */
char *stream_path(const struct stream_writer *stream, const struct stream_place *place);

/* For a ring that was converted: makes zeroed notes say that its stream has got this far. */
void stream_notes_begin(uint64_t *notes, const struct stream_state *state);
/* Carries on from the ring's notes, or from the stream's present state if there are none. */
MUST_CHECK struct error *stream_recover(struct stream_writer *stream);

/* The bytes that writers must leave free in each block, for its packet to fit in such a file. */
uint32_t stream_block_margin(uint64_t block_size, uint64_t file_size, bool is_compressed);

/* Stores a packet with no records, unless the stream's file has begun. */
MUST_CHECK struct error *stream_begin(struct stream_writer *stream);
/* Stores a packet. If that fails, its records are counted as lost. Either way the mark moves on. */
MUST_CHECK struct error *stream_write(struct stream_writer *stream, const struct ring_run *run);
/*
 * Takes the ring's count of losses. If no packet has told of them all, it stores one with no
 * records. Trace Compass takes that for the end of its file, so any later records go to a new file.
 */
MUST_CHECK struct error *stream_end(struct stream_writer *stream, uint64_t lost);
/* Whether there are losses that no packet has told of. */
bool stream_owes_a_count(const struct stream_writer *stream);
/* The bytes between the mark and the ring's head. Only a hint, as the head is not checked. */
uint64_t stream_backlog(const struct stream_writer *stream);
/* Notes the present file's size in the trace's list, unless it is there already. */
void stream_list_file(struct stream_writer *stream);
/* Counts a run as lost, when its descriptions could not be stored. */
void stream_drop(struct stream_writer *stream, const struct ring_run *run);
/* Moves past records that were overwritten. */
void stream_skip(struct stream_writer *stream, const struct ring_mark *to);
/* Moves past records that the user no longer wants, and forgets the totals. */
void stream_clear(struct stream_writer *stream, const struct ring_mark *to);

void stream_totals_add(struct stream_totals *sum, const struct stream_totals *more);
