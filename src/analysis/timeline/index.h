/*
 * The index of a trace, from which any stretch of its timeline can be drawn in bounded time.
 *
 * The events are cut into segments. A tile of level 0 covers one segment, and a tile of each
 * further level covers eight of the level below. Each has a summary, of a few hundred steps. A view
 * opens the tiles whose steps are wider than its pixels, and opening a segment means reading it
 * again from the trace (replay.h). That finds the slices that begin and end in it. Any other slice
 * is stored exactly, in the lowest tile that has both of its ends.
 *
 * It is only a cache, for the one build of Sillage that wrote it, so its layout is that of memory.
 */
#pragma once

#include "analysis/timeline/outline.h"

#define INDEX_MAGIC "sillage-index"

enum {
    TILE_CHILDREN = 8,
    MOST_TILE_LEVELS = 12,
};

/* Some bytes of the file, which start at a multiple of 8. */
struct index_part {
    uint64_t offset, size;
};

struct index_tile {
    int64_t begin, end;  /* the times of the last event before it, and of its own last */
    uint64_t resolution; /* of the summary; 0 if that merges nothing */
    uint64_t event_count;
    uint64_t cost;            /* the nanoseconds of CPU that reading a segment took */
    uint64_t has_definitions; /* a segment has events without which later ones can't be replayed */
    struct index_part summary, exact;    /* packed sheets; the summary includes what is exact */
    struct index_part marks, gaps, cpus; /* how things stood at the beginning of a segment */
};

struct index_thread {
    uint64_t origin;
    uint32_t tid, own_tid;
    char name[THREAD_NAME_SIZE]; /* the last that it had */
};

/* The thread on a CPU. Its id is 0 if there is none. */
struct index_runner {
    uint64_t origin, own_tid;
};

/* Offsets in `texts`. */
struct index_name {
    uint32_t name, source;
};

/* One whose symbols were wanted. If it has others now, the names are out of date. */
struct index_module {
    uint64_t index, symbol_count, line_count;
};

struct index_header {
    char magic[16];
    uint64_t fingerprint;
    uint64_t checksum;  /* of all after the header, which a loss of power may have left unwritten */
    int64_t start, end; /* of the timeline */
    uint64_t event_count;
    uint64_t level_count; /* the last level has one tile */
    struct index_part levels[MOST_TILE_LEVELS];
    struct index_part rows, threads, names, texts, modules;
    struct index_part overview; /* whatever the builder's user gave it */
    struct index_part path;     /* of the first trace */
};

#define INDEX_ARRAY(type)  \
    struct {               \
        const type *items; \
        size_t count;      \
    }

struct trace_index {
    const uint8_t *bytes;
    size_t size;
    const struct index_header *header;
    INDEX_ARRAY(struct index_tile) levels[MOST_TILE_LEVELS];
    INDEX_ARRAY(struct index_name) names;
    struct timeline_outline outline; /* with its rows, and room for no more */
    struct map tids;                 /* from a thread's key to one more than its `tid` */
};

/* Reads the file from the header's end to its own. */
uint64_t index_checksum(int descriptor);
/* NULL if the file is not a whole index, or not one of that fingerprint. */
struct trace_index *index_map(int descriptor, uint64_t fingerprint);
void index_close(struct trace_index *index);
DEFINE_CLEANUP(struct trace_index *, index_close)

/* Looks up the symbols that replays will need, and tells whether they are still the same. */
bool index_has_same_symbols(const struct trace_index *index, struct analysis *analysis);

/* Points an INDEX_ARRAY at a part. */
#define INDEX_VIEW(array, index, part)                                \
    ((array)->items = (const void *)((index)->bytes + (part).offset), \
     (array)->count = (part).size / sizeof *(array)->items)

/* The first segment that may have an event at that time or later, or else their number. */
size_t index_segment_at(const struct trace_index *index, int64_t time);
/* What the `tid` of a replay's thread was when the index was built. */
uint32_t index_tid(const struct trace_index *index, const struct traced_thread *thread);

struct block_name {
    const char *name, *source; /* the source is "" if there is none */
};

/* The numbers after the index's own are those of the activities of the replay's analysis. */
struct block_name index_name(const struct trace_index *index, const struct analysis *analysis,
                             uint32_t number);
