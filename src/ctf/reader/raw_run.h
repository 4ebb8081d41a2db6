/*
 * The bytes of the events that come next, for a loop that knows a few layouts by heart. It takes
 * events for as long as it knows them, and leaves the rest to reader_next().
 */
#pragma once

#include "ctf/reader/reader.h"

#include <endian.h>
#include <string.h>

/* An event that is a short header, as Sillage's and LTTng's usually are, and whole integers. */
struct raw_layout {
    uint64_t id, id_mask, stamp_mask;
    uint32_t id_bits;
    uint32_t size; /* in bytes, with the header */
};

/* False if the class has no such layout, or its clock does not count nanoseconds. */
bool raw_layout_of(const struct event_class *class, struct raw_layout *layout);
/* Of one of that class's integers, in bytes from the start of the event. 0 if it is a packet's. */
uint32_t raw_offset_of(const struct event_class *class, const struct field *field);

/* The same for all the classes of one kind of stream in one trace. */
uint64_t event_class_stream_key(const struct event_class *class);

struct raw_run {
    const uint8_t *at, *end; /* eight bytes may be loaded from anywhere up to `end` */
    uint64_t clock;
    int64_t origin; /* an event's time is this plus the clock */
    int64_t until;  /* an event from this time on is not the next of all streams */
};

/* What follows the event that reader_next() has just given, which is in the same stream. */
struct raw_run reader_lend_run(const struct reader *reader);
/* Moves past the events that were taken. Call reader_next() before any other function. */
void reader_return_run(struct reader *reader, const struct raw_run *run);

static inline uint64_t raw_load(const uint8_t *bytes)
{
    uint64_t word;

    memcpy(&word, bytes, sizeof word);
    return le64toh(word);
}

/* The clock at the event that has this header. A short timestamp may have wrapped, once. */
static inline uint64_t raw_clock(const struct raw_layout *layout, uint64_t header, uint64_t clock)
{
    return clock + (((header >> layout->id_bits) - clock) & layout->stamp_mask);
}
