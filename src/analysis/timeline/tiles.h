/* Writes the tiles of an index to its file, each as soon as it is whole. */
#pragma once

#include "analysis/timeline/index.h"
#include "analysis/timeline/sheet.h"
#include "base/buffer.h"

enum {
    /* A block takes about 10 bytes and an event 14 or more, which keeps an index under a tenth. */
    EVENTS_FOR_BLOCK = 32
};

typedef VECTOR(struct timeline_item) timeline_items;

struct tile_level {
    VECTOR(struct index_tile) tiles;
    struct index_tile open;
    timeline_items exact; /* of the open tile */
    uint64_t steps;       /* with which the next summary starts, learnt from the last */
};

struct tile_writer {
    struct tile_level levels[MOST_TILE_LEVELS];
    /*
     * The open segment's summary starts with the resolution for the shortest segment so far, since
     * its own length is not known yet, and a summary can't be made finer afterwards.
     */
    struct sheet segment;
    uint64_t shortest, first_resolution;
    /* A replay can't know the sizes of older blocks, so these are stored, as finely as fits. */
    struct sheet heaps;

    struct sheet sheet;
    struct buffer packed;
    int descriptor;
    int failure; /* the errno of the first write that failed */
    uint64_t size;
};

/* For a zeroed writer. It leaves room for the header. */
void tiles_start(struct tile_writer *writer, int descriptor, int64_t start);
void tiles_free(struct tile_writer *writer);

/* Its caller then fills `segment`, `heaps` and the first level's open tile. */
void tiles_open_segment(struct tile_writer *writer, uint64_t event_count);
/* For a slice that no replay will find. False if there is no room. */
bool tiles_add_exact(struct tile_writer *writer, struct timeline_item item);
void tiles_close_segment(struct tile_writer *writer, int64_t end);
/* Closes the last segment and all tiles above it, and lists them in the header. */
void tiles_finish(struct tile_writer *writer, struct index_header *header);

/* Appends any other part to the file. */
struct index_part tiles_write(struct tile_writer *writer, const void *bytes, size_t size);
#define WRITE_VECTOR(writer, vector) \
    tiles_write(writer, (vector)->items, (vector)->count * sizeof *(vector)->items)
