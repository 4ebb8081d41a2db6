#include "ctf/reader/plan.h"

#include <inttypes.h>
#include <sys/param.h>

/* The first member that has the role, or NULL. */
static const struct field *member_with_role(const struct field *compound, enum field_role role)
{
    for (size_t i = 0; compound && i < compound->member_count; i++) {
        if (compound->members[i].role == role)
            return &compound->members[i];
    }
    return NULL;
}

/* In doubles, as babeltrace2 does it, so that both show the same nanosecond. */
int64_t scale_cycles(uint64_t cycles, uint64_t frequency)
{
    double nanoseconds = 1e9 * (double)cycles / (double)frequency;

    return nanoseconds < 0x1p63 ? (int64_t)nanoseconds : INT64_MAX;
}

static int64_t clock_origin(const struct clock *clock)
{
    int64_t frequency = clock->frequency, offset = clock->offset_cycles;
    int64_t cycles = offset % frequency;
    uint64_t seconds = (uint64_t)clock->offset_seconds + offset / frequency;

    if (cycles < 0) {
        cycles += frequency;
        seconds--;
    }
    return (int64_t)(seconds * 1000000000 +
                     (frequency == 1000000000 ? cycles : scale_cycles(cycles, frequency)));
}

struct stream_plan *plan_find_stream(const struct decode_plan *plan, uint64_t id)
{
    VECTOR_FOR_EACH(stream, &plan->streams) {
        if ((*stream)->id == id)
            return *stream;
    }
    return NULL;
}

static struct compiler start_compiler(struct decode_plan *plan, struct decode_layout *layout)
{
    return (struct compiler){.schema = &plan->schema, .costs = &plan->costs, .layout = layout};
}

static struct error *add_header(struct decode_plan *plan)
{
    struct compiler compiler = start_compiler(plan, &plan->layout);

    plan->layout.slot_count = 1;
    plan->layout.clock.frequency = 1000000000;
    compile_root(&compiler, ROOT_PACKET_HEADER, plan->schema.packet_header);
    plan->header_steps = compile_finish(&compiler);
    memcpy(plan->by_role, plan->layout.by_role, sizeof plan->by_role);
    plan->slot_count = MAX(plan->slot_count, plan->layout.slot_count);
    return error_prefix(compiler.error, "the packet header");
}

static struct wait_slots find_wait(const struct field *header)
{
    for (size_t i = 0; header && i < header->member_count; i++) {
        const struct field *variant = field_if(&header->members[i], FIELD_VARIANT);

        for (size_t option = 0; variant && option < variant->member_count; option++) {
            const struct field *began =
                member_with_role(&variant->members[option], ROLE_WAIT_BEGAN);
            const struct field *ended = member_with_role(&variant->members[option], ROLE_TIMESTAMP);

            if (began && ended)
                return (struct wait_slots){variant->slot, option, began->slot, ended->slot};
        }
    }
    return (struct wait_slots){0};
}

static struct error *add_stream(struct decode_plan *plan,
                                const struct stream_declaration *declaration)
{
    if (plan->streams.count == MOST_STREAM_CLASSES)
        return error_new("the trace has more than %d kinds of stream", MOST_STREAM_CLASSES);
    if (plan_find_stream(plan, declaration->id))
        return error_new("stream %" PRIu64 " is declared twice", declaration->id);

    struct stream_plan *stream = POOL_NEW(&plan->schema.pool, struct stream_plan);
    struct compiler compiler = start_compiler(plan, &stream->layout);
    *VECTOR_ADD(&plan->streams) = stream;
    stream->id = declaration->id;
    stream->layout = plan->layout;
    stream->events = allocate(1, sizeof *stream->events);
    if (declaration->clock)
        compile_use_clock(&compiler, declaration->clock);
    compile_root(&compiler, ROOT_PACKET_CONTEXT, declaration->packet_context);
    stream->packet_steps = compile_finish(&compiler);
    memcpy(stream->by_role, stream->layout.by_role, sizeof stream->by_role);
    compile_root(&compiler, ROOT_EVENT_HEADER, declaration->event_header);
    stream->header_steps = compile_finish(&compiler);
    stream->has_compact_header = !compiler.error && is_compact_header(stream->header_steps);
    stream->wait = find_wait(stream->layout.roots[ROOT_EVENT_HEADER]);
    compile_root(&compiler, ROOT_STREAM_CONTEXT, declaration->event_context);
    stream->context_step_count = compiler.steps.count;
    stream->context_steps = compile_finish(&compiler);
    stream->clock_origin = clock_origin(&stream->layout.clock);
    plan->slot_count = MAX(plan->slot_count, stream->layout.slot_count);
    if (compiler.error)
        free(plan->streams.items[--plan->streams.count]->events);
    return error_prefix(compiler.error, "stream %" PRIu64, stream->id);
}

static void index_event(struct stream_plan *stream, const struct event_plan *event)
{
    size_t size = stream->event_mask + 1;

    if (!stream->event_count)
        stream->first_event_id = event->id;
    if (++stream->event_count * 2 > size) {
        AUTO_FREE const struct event_plan **old = stream->events;

        stream->events = allocate(size * 4, sizeof *stream->events);
        stream->event_mask = size * 4 - 1;
        for (size_t i = 0; i < size; i++) {
            if (old[i])
                *stream_plan_place(stream, old[i]->id) = old[i];
        }
    }
    *stream_plan_place(stream, event->id) = event;
}

static struct error *add_event(struct decode_plan *plan,
                               const struct event_declaration *declaration)
{
    struct stream_plan *stream = !declaration->has_stream_id && plan->streams.count == 1
                                     ? plan->streams.items[0]
                                     : plan_find_stream(plan, declaration->stream_id);

    if (!stream)
        return error_new("its stream, %" PRIu64 ", is not declared", declaration->stream_id);
    if (*stream_plan_place(stream, declaration->id))
        return error_new("another event has its id, %" PRIu64, declaration->id);

    struct decode_layout layout = stream->layout;
    struct compiler compiler = start_compiler(plan, &layout);
    struct event_plan *event = POOL_NEW(&plan->schema.pool, struct event_plan);
    compile_again(&compiler, stream->context_steps, stream->context_step_count);
    compile_root(&compiler, ROOT_EVENT_CONTEXT, declaration->context);
    compile_root(&compiler, ROOT_PAYLOAD, declaration->payload);
    event->steps = compile_finish(&compiler);
    TRY(compiler.error);
    event->packed_bits = packed_integer_bits(event->steps);
    event->id = declaration->id;
    event->stream = stream;
    event->class = (struct event_class){
        .name = declaration->name,
        .trace = &plan->trace,
        .level = declaration->level,
        .model_uri = declaration->model_uri,
        .has_time = stream->layout.has_clock,
        .scopes = {layout.roots[ROOT_PACKET_CONTEXT], layout.roots[ROOT_STREAM_CONTEXT],
                   layout.roots[ROOT_EVENT_CONTEXT], layout.roots[ROOT_PAYLOAD]},
        .wait = stream->wait,
    };
    plan->slot_count = MAX(plan->slot_count, layout.slot_count);
    index_event(stream, event);
    *VECTOR_ADD(&plan->events) = event;
    return NULL;
}

struct error *plan_update(struct decode_plan *plan)
{
    struct schema *schema = &plan->schema;

    if (schema->byte_order == ORDER_OF_TRACE)
        return NULL;
    if (!plan->header_steps)
        TRY(add_header(plan));
    for (size_t i = plan->trace.env.count; i < schema->env.count; i++)
        *VECTOR_ADD(&plan->trace.env) = schema->env.items[i];
    /* A trace with one stream need not declare it. */
    if (schema->events.count && !schema->streams.count)
        (void)VECTOR_ADD(&schema->streams);
    for (size_t i = plan->streams.count; i < schema->streams.count; i++)
        TRY(add_stream(plan, &schema->streams.items[i]));
    for (size_t i = plan->events.count; i < schema->events.count; i++) {
        const struct event_declaration *event = &schema->events.items[i];

        TRY(error_prefix(add_event(plan, event), "event `%s`", event->name));
    }
    return NULL;
}

void plan_free(struct decode_plan *plan)
{
    VECTOR_FOR_EACH(stream, &plan->streams)
        free((*stream)->events);
    VECTOR_FREE(&plan->streams);
    VECTOR_FREE(&plan->events);
    VECTOR_FREE(&plan->trace.env);
    schema_free(&plan->schema);
}
