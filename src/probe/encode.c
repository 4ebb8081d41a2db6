/* Small values are staged on the stack. Strings and arrays are copied once, by the commit. */
#include "probe/encode.h"

#include "probe/attachment.h"
#include "probe/own_stack.h"
#include "probe/planner.h"
#include "probe/process.h"
#include "probe/sequences/sequences.h"
#include "probe/thread.h"
#include "shared/context/application.h"
#include "shared/ring/lane.h"

#include <errno.h>

struct encoder {
    struct ring_record record;
    char *staging;              /* where the next small value goes */
    struct record_piece *piece; /* the run of staged bytes that it extends */
    bool too_large;
};

/* Stands for a NULL array, and pads text. It is never written, so it takes no memory. */
static char zeros[65536];

static void stage_integer(struct encoder *encoder, uint64_t value, unsigned size)
{
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    value <<= 64 - 8 * size;
#endif
    memcpy(encoder->staging, &value, sizeof value);
    encoder->staging += size;
}

static void end_staged_piece(struct encoder *encoder)
{
    encoder->piece->size = encoder->staging - encoder->piece->from;
    encoder->record.size += encoder->piece->size;
    /* The first piece stays even if it is empty, as it will carry the header. */
    encoder->piece += encoder->piece->size || encoder->piece == encoder->record.pieces;
}

static void refer(struct encoder *encoder, const void *bytes, uint64_t size, char filler)
{
    encoder->too_large |= size > RING_MAX_BLOCK_SIZE || (bytes == zeros && size > sizeof zeros);
    encoder->record.size += size;
    if (!size || encoder->too_large)
        return;
    end_staged_piece(encoder);
    *encoder->piece++ = (struct record_piece){NULL, bytes, size, filler};
    *encoder->piece = (struct record_piece){NULL, encoder->staging, 0, 0};
}

static void encode_elements(struct encoder *encoder, const struct sillage_field *field,
                            const char *elements, uint64_t count)
{
    const uint64_t size = count > RING_MAX_BLOCK_SIZE ? UINT32_MAX : count * field->size;
    uint64_t readable = elements ? size : 0;

    /* Text may end before its stated length, and the memory after its NUL need not exist. */
    if (elements && (field->flags & SILLAGE_FIELD_TEXT) && field->size == 1 && size <= sizeof zeros)
        readable = strnlen(elements, size);
    refer(encoder, elements, readable, 0);
    refer(encoder, zeros, size - readable, 0);
}

static void encode_field(struct encoder *encoder, const struct sillage_field *field,
                         const union sillage_value *value)
{
    if (field->shape == SILLAGE_SHAPE_SEQUENCE) {
        const uint64_t most = UINT64_MAX >> (64 - 8 * field->length_size);
        const uint64_t count = value[1].elements ? value[0].u & most : 0;

        stage_integer(encoder, count, field->length_size);
        encode_elements(encoder, field, value[1].elements, count);
    } else if (field->shape == SILLAGE_SHAPE_ARRAY) {
        encode_elements(encoder, field, value->elements, field->count);
    } else if (field->type == SILLAGE_TYPE_STRING) {
        const char *text = value->string ?: "(null)";

        refer(encoder, text, strlen(text), '#');
        *encoder->staging++ = 0;
    } else if (field->type == SILLAGE_TYPE_FLOAT) {
        memcpy(encoder->staging, value, sizeof *value);
        encoder->staging += field->size;
    } else {
        stage_integer(encoder, value->u, field->size);
    }
}

/* A trigger's records end in a count, by which it tells which threads have lost some. */
static void encode_number(struct encoder *encoder, const struct target *target)
{
    const size_t places = sizeof this_thread.urgent_records / sizeof(uint16_t);

    stage_integer(encoder, ++this_thread.urgent_records[target->channel_index % places], 2);
}

static void encode_note(struct encoder *encoder, const struct target *target,
                        const struct emitted_event *event)
{
    const int saved = errno;

    encoder->record.id = target_noted_id(target, event->description, event->note.kind);
    errno = saved;
    if (event->note.kind == NOTE_IDENTITY) {
        stage_integer(encoder, event->note.values[0], 8);
    } else {
        stage_integer(encoder, event->note.values[0], 4);
        stage_integer(encoder, event->note.values[1], 4);
    }
}

static void report_once(struct bound_channel *channel, enum trouble_kind kind, int number,
                        const char *detail)
{
    const int saved = errno;

    if (is_first_trouble(channel, kind))
        process_report(kind, channel->published->serial, number, detail);
    errno = saved;
}

static void read_context(struct bound_channel *channel, const struct context_spec *spec,
                         const void *caller, char *out)
{
    const int saved = errno;
    const bool may_read = spec->kind != CONTEXT_PERF || !LOAD(&system_calls_forbidden, RELAXED);

    if (!may_read)
        memcpy(out, &(uint64_t){CONTEXT_COUNTER_FAILED}, sizeof(uint64_t));
    if (!may_read || !context_read(spec, &this_thread.contexts, caller, out))
        report_once(channel, TROUBLE_COUNTER, 0, "");
    errno = saved;
}

static uint64_t record_stack(const struct bound_channel *channel, const struct emitted_event *event)
{
    const struct stack_table table =
        channel_stacks(channel->attachment->memory, &channel->published->geometry);

    return own_stack_record(&table, event->caller, event->origin);
}

static __attribute__((noinline)) void encode_app_context(struct encoder *encoder, const char *name)
{
    struct app_value found;

    app_context_read(name, &found);
    if (found.type == SILLAGE_TYPE_STRING)
        refer(encoder, found.value.string, strlen(found.value.string), '#');
    for (const char *digit = found.digits; *digit; digit++)
        *encoder->staging++ = *digit;
    *encoder->staging++ = 0;
}

static void encode_contexts(struct encoder *encoder, const struct site_plan *plan,
                            const struct target *target, const struct emitted_event *event)
{
    const void *const caller = event->caller;
    const struct rules_list *list = &target->channel->published->contexts;
    const struct context_spec *specs = rules_at(target->channel->rules, list->offset);
    const char *const cache = (const char *)&this_thread.contexts;

    for (uint32_t at = 0; at < target->cached_size; at += 8)
        memcpy(encoder->staging + at, cache + target->cached_offset + at, 8);
    encoder->staging += target->cached_size;

    for (uint32_t index = target->cached_count; index < target->context_count; index++) {
        const uint32_t kind = specs[index].kind;

        if (kind == CONTEXT_APPLICATION) {
            encode_app_context(encoder, rules_at(target->channel->rules, specs[index].perf_config));
            continue;
        }
        if (kind == CONTEXT_IP || context_is_stack(kind)) {
            stage_integer(encoder,
                          kind == CONTEXT_IP ? (uintptr_t)caller
                          : kind == CONTEXT_STACK || plan->acquires
                              ? record_stack(target->channel, event)
                              : STACK_NONE,
                          sizeof(uint64_t));
            continue;
        }

        const int offset = context_cache_offset(&specs[index]);
        const size_t size = context_size(&specs[index]);

        if (offset < 0)
            read_context(target->channel, &specs[index], caller, encoder->staging);
        else
            memcpy(encoder->staging, cache + offset, size);
        encoder->staging += size;
    }
}

/*
 * A wait that ended in a dropped record is told by the thread's next record in a blocking channel.
 * The fast paths can't do that, so they are made to fail until then.
 */
static bool write_record(const struct ring_writer *writer, struct ring_record *record)
{
    uint64_t *const unrecorded = &this_thread.unrecorded_wait_ns;

    if (*unrecorded && writer->patience_ns) {
        record->waited_ns = __atomic_exchange_n(unrecorded, 0, __ATOMIC_RELAXED);
        thread_update_key();
    }

    const bool fits = ring_write(writer, this_thread.area, record);
    if (record->waited_ns) {
        __atomic_fetch_add(unrecorded, record->waited_ns, __ATOMIC_RELAXED);
        thread_update_key();
    }
    return fits;
}

void encode_and_write(const struct site_plan *plan, const struct target *target,
                      const struct emitted_event *event)
{
    char staging[RECORD_WAITED_HEADER + plan->staging_size + RECORD_SLACK];
    struct record_piece pieces[RECORD_SPARE_PIECES + plan->piece_count];
    struct encoder encoder = {
        .record = {.id = target->id,
                   .staged = &staging[RECORD_WAITED_HEADER],
                   .pieces = &pieces[RECORD_SPARE_PIECES]},
        .staging = &staging[RECORD_WAITED_HEADER],
        .piece = &pieces[RECORD_SPARE_PIECES],
    };
    const union sillage_value *value = event->values;

    encoder.piece->from = encoder.staging;
    encode_contexts(&encoder, plan, target, event);
    if (target->has_staged_route && !needs_encoder(event) && this_thread.key != NO_KEY &&
        write_by_route(&target->route, event->values, encoder.record.staged))
        return;
    for (unsigned index = 0; index < event->description->field_count; index++) {
        const struct sillage_field *field = &event->description->fields[index];

        if (!(field->flags & SILLAGE_FIELD_FILTER_ONLY))
            encode_field(&encoder, field, value);
        value += field->shape == SILLAGE_SHAPE_SEQUENCE ? 2 : 1;
    }
    if (event->note.kind)
        encode_note(&encoder, target, event);
    if (target->is_urgent)
        encode_number(&encoder, target);
    end_staged_piece(&encoder);
    encoder.record.staged_size = encoder.record.pieces[0].size;
    encoder.record.piece_count = encoder.piece - encoder.record.pieces;

    if (encoder.too_large || encoder.record.id == CATALOG_FULL)
        ring_count_lost(&target->writer, this_thread.area);
    else if (!event->is_state || !lane_write_state(&target->writer, &encoder.record))
        encoder.too_large = !write_record(&target->writer, &encoder.record);
    if (target->is_urgent)
        ring_wake_listener(&target->writer.map);
    if (encoder.too_large)
        report_once(target->channel, TROUBLE_TOO_LARGE,
                    encoder.record.size < INT32_MAX ? (int)encoder.record.size : INT32_MAX,
                    event->description->name);
}
