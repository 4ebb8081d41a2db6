#include "ctf/reader/narrow.h"

#include "ctf/reader/catalog.h"

/* Fewer steps would upset the jumps of the others, and those that set the clock must all run. */
static bool is_straight(const struct decode_step *step)
{
    while (step->code == STEP_WHOLE_BYTES || step->code == STEP_INTEGER ||
           step->code == STEP_FLOAT || step->code == STEP_ALIGN || step->code == STEP_STRING ||
           step->code == STEP_CHARACTERS || step->code == STEP_PACKED)
        step++;
    return step->code == STEP_END;
}

static bool may_skip(const struct decode_step *step, const struct field *const *fields,
                     size_t count)
{
    if (step->code != STEP_WHOLE_BYTES || step->alignment_mask != 7 || step->bits % 8)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (step->slot - fields[i]->slot < fields[i]->slot_count)
            return false;
    }
    for (const struct decode_step *later = step; later->code != STEP_END; later++) {
        if (later->source == step->slot)
            return false;
    }
    return true;
}

void reader_narrow_fields(struct reader *reader, size_t class_index,
                          const struct field *const *fields, size_t count)
{
    struct trace_catalog *catalog = reader_catalog(reader);
    struct event_plan *event = (struct event_plan *)catalog->classes.items[class_index];
    struct pool *pool = &catalog->traces.items[event->class.trace->index]->plan.schema.pool;
    VECTOR(struct decode_step) steps = {0};
    size_t needed = 1;
    bool skips = false;

    if (!is_straight(event->steps))
        return;
    for (const struct decode_step *step = event->steps; step->code != STEP_END; step++) {
        struct decode_step *last = skips ? &steps.items[steps.count - 1] : NULL;

        skips = may_skip(step, fields, count);
        /* One wide integer, whose value means nothing, stands for a run of unwanted ones. */
        if (skips && last && !event->packed_bits && last->bits + step->bits <= UINT8_MAX) {
            last->bits += step->bits;
            last->is_signed = false;
        } else {
            *VECTOR_ADD(&steps) = *step;
        }
        if (!skips)
            needed = steps.count;
    }
    /* Where the event's size is known, nothing after its last wanted field takes a step. */
    if (event->packed_bits)
        steps.count = needed;
    VECTOR_ADD(&steps)->code = STEP_END;
    event->steps = pool_adopt(pool, steps.items);
}

static bool may_hold_wanted(const struct listed_stream *stream, const bool *is_wanted_by_class)
{
    const struct decode_plan *seen = NULL;

    VECTOR_FOR_EACH(file, &stream->cursor.files) {
        const struct stream_plan *plan =
            file->plan == seen ? NULL : plan_find_stream(file->plan, stream->class_id);

        seen = file->plan;
        for (size_t i = 0; plan && i <= plan->event_mask; i++) {
            if (plan->events[i] && is_wanted_by_class[plan->events[i]->class.index])
                return true;
        }
    }
    return false;
}

void reader_narrow_streams(struct reader *reader, const bool *is_wanted_by_class)
{
    VECTOR_FOR_EACH(stream, &reader_catalog(reader)->streams) {
        if (!may_hold_wanted(*stream, is_wanted_by_class))
            (*stream)->cursor.file_index = (*stream)->cursor.files.count;
    }
}

uint64_t reader_byte_count(struct reader *reader)
{
    uint64_t count = 0;

    VECTOR_FOR_EACH(stream, &reader_catalog(reader)->streams) {
        VECTOR_FOR_EACH(file, &(*stream)->cursor.files)
            count += file->file->size;
    }
    return count;
}
