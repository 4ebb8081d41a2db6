/*
 * Tells where a packet's records end, which compression needs and a record does not say. A wrong
 * layout only makes the result larger, and decompression needs none.
 */
#pragma once

#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

enum stretch_end {
    STRETCH_ENDS_RECORD,
    STRETCH_THEN_STRING,
    STRETCH_THEN_SEQUENCE, /* whose length is the last of the fixed bytes */
};

/* Fields of a fixed size, and what follows them. */
struct record_stretch {
    uint64_t fixed_size;
    uint8_t end, length_size, element_size;
};

/* What follows a record's header. It starts as one stretch of no bytes. */
typedef VECTOR(struct record_stretch) record_layout;

static inline void layout_add_bytes(record_layout *layout, uint64_t size)
{
    layout->items[layout->count - 1].fixed_size += size;
}

static inline void layout_add_string(record_layout *layout)
{
    layout->items[layout->count - 1].end = STRETCH_THEN_STRING;
    (void)VECTOR_ADD(layout);
}

/* Its length has been added already. */
static inline void layout_add_sequence(record_layout *layout, uint8_t length_size,
                                       uint8_t element_size)
{
    struct record_stretch *last = &layout->items[layout->count - 1];

    *last =
        (struct record_stretch){last->fixed_size, STRETCH_THEN_SEQUENCE, length_size, element_size};
    (void)VECTOR_ADD(layout);
}

/* Who knows the records of one stream class. */
struct layout_source {
    /* Adds the fields of the records that have this id. False if it cannot. */
    bool (*describe)(const void *context, uint32_t id, record_layout *layout);
    const void *context;
};

struct known_layout {
    uint32_t short_size; /* with a compact header, if all its records have one small size; or 0 */
    uint32_t first_stretch; /* from 1; 0 if the source has not been asked */
};

/* Remembers the source's answers. */
struct layout_table {
    struct layout_source source;
    VECTOR(struct known_layout) by_id;
    record_layout stretches;
};

enum {
    SHORT_PAYLOAD = 16,
};

void layout_table_reset(struct layout_table *table, struct layout_source source);
void layout_table_free(struct layout_table *table);

struct record_size {
    size_t whole; /* 0 if it is unknown, or the record does not end in time */
    size_t fixed; /* up to its first string or sequence */
};

/* Of the record that starts the bytes. They may change meanwhile, as a ring's can. */
struct record_size layout_measure(struct layout_table *table, const uint8_t *bytes, size_t size);
