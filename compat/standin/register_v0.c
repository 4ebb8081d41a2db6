/* Providers that were built with LTTng-UST 2.12 or older. Their filter is not told the caller, so
 * every event is gathered from its writes. */
#include "probe/private.h"
#include "standin/staging.h"

#include <errno.h>

/* These are found by name, so no header of ours declares them. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

static uint64_t run_filter(void *runtime, const char *stack)
{
    staging_keep_stack(CONTAINER_OF(runtime, struct standin_event, v0.filter), stack);
    return 1;
}

static int reserve(struct v0_ring_buffer_ctx *context, uint32_t id)
{
    (void)id;
    context->buf_offset = 0;
    context->buf = staging_begin(CONTAINER_OF(context->priv, struct standin_event, v0.event),
                                 context->data_size, context->ip);
    return context->buf ? 0 : -1;
}

static void commit(struct v0_ring_buffer_ctx *context)
{
    staging_commit(context->buf);
}

static void write_bytes(struct v0_ring_buffer_ctx *context, const void *from, size_t size)
{
    staging_write(context->buf, from, size);
}

static void write_string(struct v0_ring_buffer_ctx *context, const char *from, size_t size)
{
    staging_write_string(context->buf, from, size);
}

static const struct v0_channel channel = {
    .enabled = 1,
    .session = &(const struct v0_session){.active = 1},
    .ops = &(const struct v0_channel_ops){.has_strcpy = 1,
                                          .event_reserve = reserve,
                                          .event_commit = commit,
                                          .event_write = write_bytes,
                                          .event_strcpy = write_string},
};

static void set_integer(struct sillage_field *field, const struct v0_integer_type *integer)
{
    standin_field_set_integer(field, integer->size, integer->signedness,
                              integer->reverse_byte_order, integer->base);
}

static void set_elements(struct sillage_field *field, enum sillage_shape shape,
                         const struct v0_integer_type *element)
{
    set_integer(field, element);
    field->shape = shape;
    if (element->encoding && field->size == 1)
        field->flags |= SILLAGE_FIELD_TEXT;
}

static void set_labels(struct sillage_field *field, const struct v0_enum_desc *labels)
{
    if (!standin_field_reserve_labels(field, labels->nr_entries))
        return;
    for (const struct v0_enum_entry *entry = labels->entries; field->count < labels->nr_entries;
         entry++)
        standin_field_add_label(field, entry->string, entry->options & V1_ENUM_ENTRY_OPTION_IS_AUTO,
                                entry->start.value, entry->end.value);
}

static void set_type(struct sillage_field *field, const struct v0_event_field *theirs)
{
    switch (theirs->atype) {
    case v0_integer:
        set_integer(field, &theirs->basic.integer);
        break;
    case v0_enum:
        set_integer(field, &theirs->basic.enumeration.container_type);
        set_labels(field, theirs->basic.enumeration.desc);
        break;
    case v0_array:
        set_elements(field, SILLAGE_SHAPE_ARRAY, &theirs->array.elem_type.basic.integer);
        field->count = theirs->array.length;
        break;
    case v0_sequence:
        set_elements(field, SILLAGE_SHAPE_SEQUENCE, &theirs->sequence.elem_type.basic.integer);
        field->length_size = theirs->sequence.length_type.basic.integer.size / 8;
        break;
    case v0_string:
        field->type = SILLAGE_TYPE_STRING;
        break;
    case v0_float:
        standin_field_set_float(field, theirs->basic.real.exp_dig + theirs->basic.real.mant_dig);
        break;
    }
}

static void add_event(struct standin_provider *provider, const struct v0_event_desc *description)
{
    struct standin_event *event = standin_provider_add(
        provider, &(struct standin_outline){NULL, description->name, description->signature,
                                            description->probe_callback, description->loglevel,
                                            description->model_emf_uri, description->nr_fields});

    if (!event)
        return;
    for (unsigned i = 0; i < description->nr_fields; i++) {
        const struct v0_event_field *theirs = &description->fields[i];

        set_type(standin_event_add_field(event, theirs->name, theirs->nowrite), theirs);
    }
    standin_event_finish(event);

    struct v0_list *head = &event->v0.event.bytecode_runtime_head;
    struct v0_list *first = event->has_filter_only ? &event->v0.filter.node : head;

    event->v0.filter = (struct v0_bytecode_runtime){.filter = run_filter, .node = {head, head}};
    event->v0.event =
        (struct v0_event){.chan = &channel, .enabled = 1, .bytecode_runtime_head = {first, first}};
}

/* The caller aborts on an error, so a provider that cannot be held is left untraced. */
SILLAGE_API int lttng_probe_register(struct v0_probe_desc *description)
{
    const int saved_errno = errno;
    struct standin_provider *provider = description->major <= V0_PROVIDER_MAJOR
                                            ? standin_provider_create(description->nr_events)
                                            : NULL;

    if (provider) {
        for (unsigned i = 0; i < description->nr_events; i++)
            add_event(provider, description->event_desc[i]);
        standin_provider_publish(provider);
    } else {
        sillage_private_report_refusal(description->provider,
                                       description->major <= V0_PROVIDER_MAJOR ? ENOMEM : EPROTO);
    }
    description->head.next = (void *)provider;
    errno = saved_errno;
    return 0;
}

SILLAGE_API void lttng_probe_unregister(struct v0_probe_desc *description)
{
    standin_provider_destroy((void *)description->head.next);
    description->head.next = NULL;
}
