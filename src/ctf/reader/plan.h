/* All that it takes to decode one trace's packets. It grows with the trace's schema. */
#pragma once

#include "ctf/reader/compile.h"
#include "ctf/reader/reader.h"

enum {
    MOST_STREAM_CLASSES = 4096,
};

struct event_plan {
    struct event_class class;
    uint64_t id;
    const struct stream_plan *stream;
    const struct decode_step *steps; /* of the stream's context, the event's, and the payload */
    uint64_t packed_bits;            /* see packed_integer_bits() */
};

struct stream_plan {
    uint64_t id;
    struct decode_layout layout;
    int64_t clock_origin; /* the time at which the clock read zero */
    const struct field *by_role[PACKET_ROLE_COUNT];
    const struct decode_step *packet_steps, *header_steps, *context_steps;
    size_t context_step_count;
    bool has_compact_header;
    struct wait_slots wait;
    /* Open addressing by id, at most half full. */
    const struct event_plan **events;
    size_t event_count, event_mask;
    uint64_t first_event_id; /* which is meant where headers hold no id */
};

struct decode_plan {
    struct opened_trace trace;
    struct schema schema;
    struct compile_costs costs;
    struct decode_layout layout;
    const struct decode_step *header_steps; /* NULL until the schema declares the trace */
    const struct field *by_role[PACKET_ROLE_COUNT];
    VECTOR(struct stream_plan *) streams;
    VECTOR(struct event_plan *) events;
    uint32_t slot_count; /* the most that any event needs */
    bool is_damaged;     /* its metadata had an error, so it grows no more */
};

/* Compiles what the schema has gained since the last call. */
MUST_CHECK struct error *plan_update(struct decode_plan *plan);
/* Frees what the plan holds, the schema too. */
void plan_free(struct decode_plan *plan);

/* NULL for an id that is not declared. */
struct stream_plan *plan_find_stream(const struct decode_plan *plan, uint64_t id);

/* Where the event of this id is, or would go. */
static inline const struct event_plan **stream_plan_place(const struct stream_plan *stream,
                                                          uint64_t id)
{
    for (size_t at = id * 0x9e3779b97f4a7c15 >> 40;; at++) {
        const struct event_plan **place = &stream->events[at & stream->event_mask];

        if (!*place || (*place)->id == id)
            return place;
    }
}

int64_t scale_cycles(uint64_t cycles, uint64_t frequency);

static inline int64_t stream_plan_time(const struct stream_plan *stream, uint64_t cycles)
{
    uint64_t frequency = stream->layout.clock.frequency;

    if (frequency != 1000000000)
        cycles = scale_cycles(cycles, frequency);
    return (int64_t)(stream->clock_origin + cycles);
}
