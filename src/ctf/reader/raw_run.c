#include "ctf/reader/raw_run.h"

#include "ctf/reader/plan.h"

static const struct event_plan *plan_of(const struct event_class *class)
{
    _Static_assert(!offsetof(struct event_plan, class), "a class is the start of its plan");

    return (const struct event_plan *)class;
}

static uint32_t header_size(const struct stream_plan *stream)
{
    return (stream->header_steps[0].bits + stream->header_steps[3].bits) / 8;
}

bool raw_layout_of(const struct event_class *class, struct raw_layout *layout)
{
    const struct event_plan *event = plan_of(class);
    const struct stream_plan *stream = event->stream;

    if (!stream->has_compact_header || !event->packed_bits ||
        stream->layout.clock.frequency != 1000000000)
        return false;

    const struct decode_step *id = &stream->header_steps[0], *stamp = &stream->header_steps[3];
    const struct choice *compact = stream->header_steps[2].choices;
    *layout = (struct raw_layout){event->id, id->mask, stamp->mask, id->bits,
                                  header_size(stream) + event->packed_bits / 8};
    return event->id - compact->first <= compact->span;
}

uint32_t raw_offset_of(const struct event_class *class, const struct field *field)
{
    uint32_t offset = header_size(plan_of(class)->stream);

    for (const struct decode_step *step = plan_of(class)->steps; step->code != STEP_END; step++) {
        if (step->slot == field->slot)
            return offset;
        offset += step->bits / 8;
    }
    return 0;
}

uint64_t event_class_stream_key(const struct event_class *class)
{
    return (uintptr_t)plan_of(class)->stream;
}
