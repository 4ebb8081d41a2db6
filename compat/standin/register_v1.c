/* Providers that were built with LTTng-UST 2.13 to 2.16. */
#include "probe/private.h"
#include "standin/staging.h"

#include <errno.h>
#include <string.h>

/* These are found by name, so no header of ours declares them. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

static int run_filter(const struct v1_event_common *common, const char *stack,
                      struct v1_probe_ctx *probe, void *filter)
{
    struct standin_event *event = CONTAINER_OF(common, struct standin_event, v1.common);

    (void)filter;
    if (event->has_pointers) {
        staging_keep_stack(event, stack);
        return V1_EVENT_FILTER_ACCEPT;
    }
    if (sillage_site_enabled(&event->site))
        staging_emit_stack(event, stack, probe->ip);
    return V1_EVENT_FILTER_REJECT;
}

__attribute__((noinline)) static int
record_after_refresh(struct standin_event *event, const char *stack, struct v1_probe_ctx *probe)
{
    if (sillage_site_enabled(&event->site))
        sillage_site_emit_from(&event->site, (const void *)stack, probe->ip);
    return V1_EVENT_FILTER_REJECT;
}

/* For the most common event, whose stack is its values. It saves no register. */
static int run_filter_on_values(const struct v1_event_common *common, const char *stack,
                                struct v1_probe_ctx *probe, void *filter)
{
    struct standin_event *event = CONTAINER_OF(common, struct standin_event, v1.common);
    const uint32_t token =
        __atomic_load_n(__atomic_load_n(&event->site.gate, __ATOMIC_RELAXED), __ATOMIC_RELAXED);

    if (__builtin_expect(!token || token != __atomic_load_n(&event->site.token, __ATOMIC_RELAXED),
                         0))
        return record_after_refresh(event, stack, probe);
    (void)filter;
    sillage_site_emit_from(&event->site, (const void *)stack, probe->ip);
    return V1_EVENT_FILTER_REJECT;
}

__attribute__((noinline)) static int run_filter_on_strings(const struct v1_event_common *common,
                                                           const char *stack,
                                                           struct v1_probe_ctx *probe, void *filter)
{
    struct standin_event *event = CONTAINER_OF(common, struct standin_event, v1.common);

    for (unsigned index = 0; index < event->lent_strings.count; index++) {
        if (is_lent(&event->lent_strings, index, (const void *)stack))
            continue;
        /* The probe puts a string of its own in place of NULL. Otherwise the guess was wrong. */
        if (lent_argument(&event->lent_strings, index))
            __atomic_store_n(&event->v1.common.eval_filter, 0, __ATOMIC_RELAXED);
        return V1_EVENT_FILTER_ACCEPT;
    }
    return run_filter_on_values(common, stack, probe, filter);
}

static int run_filter_on_string(const struct v1_event_common *common, const char *stack,
                                struct v1_probe_ctx *probe, void *filter)
{
    const struct standin_event *event = CONTAINER_OF(common, struct standin_event, v1.common);

    return __builtin_expect(is_lent(&event->lent_strings, 0, (const void *)stack), 1)
               ? run_filter_on_values(common, stack, probe, filter)
               : run_filter_on_strings(common, stack, probe, filter);
}

static int reserve(struct v1_ring_buffer_ctx *context)
{
    struct standin_event *event =
        CONTAINER_OF(context->client_priv, struct standin_event, v1.recorder);

    context->priv = staging_begin(event, context->data_size, context->probe_ctx->ip);
    return context->priv ? 0 : -1;
}

static void commit(struct v1_ring_buffer_ctx *context)
{
    staging_commit(context->priv);
}

static void write_bytes(struct v1_ring_buffer_ctx *context, const void *from, size_t size,
                        size_t alignment)
{
    (void)alignment;
    staging_write(context->priv, from, size);
}

static void write_string(struct v1_ring_buffer_ctx *context, const char *from, size_t size)
{
    staging_write_string(context->priv, from, size);
}

static void write_text(struct v1_ring_buffer_ctx *context, const char *from, size_t size)
{
    staging_write_text(context->priv, from, size);
}

/* Probes see one channel that is always on. The real sessions are libsillage's business. */
static const struct v1_channel_buffer channel = {
    .struct_size = sizeof channel,
    .parent = &(const struct v1_channel_common){.enabled = 1,
                                                .session = &(const struct v1_session){.active = 1}},
    .ops = &(const struct v1_channel_buffer_ops){sizeof *channel.ops, NULL, reserve, commit,
                                                 write_bytes, write_string, write_text},
};

static void set_integer(struct sillage_field *field, const struct v1_type_common *type)
{
    const struct v1_type_integer *integer = (const void *)type;

    if (type->type == v1_type_integer)
        standin_field_set_integer(field, integer->size, integer->signedness,
                                  integer->reverse_byte_order, integer->base);
}

static void set_elements(struct sillage_field *field, enum sillage_shape shape,
                         const struct v1_type_common *element, bool is_text)
{
    set_integer(field, element);
    field->shape = shape;
    if (is_text) {
        /* The probe writes one byte for each element, whatever their type. */
        field->flags |= SILLAGE_FIELD_TEXT;
        field->size = 1;
    }
}

static void set_bytes(struct sillage_field *field, enum sillage_shape shape)
{
    standin_field_set_integer(field, 8, false, false, 16);
    field->shape = shape;
}

static void set_enum(struct sillage_field *field, const struct v1_type_enum *type)
{
    set_integer(field, type->container_type);
    if (!standin_field_reserve_labels(field, type->desc->nr_entries))
        return;
    for (unsigned i = 0; i < type->desc->nr_entries; i++) {
        const struct v1_enum_entry *entry = type->desc->entries[i];

        standin_field_add_label(field, entry->string, entry->options & V1_ENUM_ENTRY_OPTION_IS_AUTO,
                                entry->start.value, entry->end.value);
    }
}

static void set_type(struct sillage_field *field, const struct v1_type_common *type)
{
    const struct v1_type_float *real = (const void *)type;
    const struct v1_type_array *array = (const void *)type;
    const struct v1_type_sequence *sequence = (const void *)type;

    switch (type->type) {
    case v1_type_integer:
        set_integer(field, type);
        break;
    case v1_type_string:
        field->type = SILLAGE_TYPE_STRING;
        break;
    case v1_type_float:
        standin_field_set_float(field, real->exp_dig + real->mant_dig);
        break;
    case v1_type_enum:
        set_enum(field, (const void *)type);
        break;
    case v1_type_array:
        set_elements(field, SILLAGE_SHAPE_ARRAY, array->elem_type, array->encoding);
        field->count = array->length;
        break;
    case v1_type_sequence:
        set_elements(field, SILLAGE_SHAPE_SEQUENCE, sequence->elem_type, sequence->encoding);
        break;
    case v1_type_fixed_length_blob:
        set_bytes(field, SILLAGE_SHAPE_ARRAY);
        field->count = ((const struct v1_type_fixed_length_blob *)type)->length;
        break;
    case v1_type_variable_length_blob:
        set_bytes(field, SILLAGE_SHAPE_SEQUENCE);
        break;
    }
}

/* A sequence's length comes just before it, and is part of it here. */
static bool is_length(const struct v1_tracepoint_class *class, size_t index)
{
    if (index + 1 == class->nr_fields)
        return false;

    const struct v1_type_sequence *next = (const void *)class->fields[index + 1]->type;
    return (next->parent.type == v1_type_sequence ||
            next->parent.type == v1_type_variable_length_blob) &&
           (!next->length_name || strcmp(next->length_name, class->fields[index]->name) == 0);
}

static void add_event(struct standin_provider *provider, const struct v1_event_desc *description)
{
    const struct v1_tracepoint_class *class = description->tp_class;
    struct standin_event *event = standin_provider_add(
        provider,
        &(struct standin_outline){description->probe_desc->provider_name, description->event_name,
                                  class->signature, class->probe_callback, description->loglevel,
                                  description->model_emf_uri, class->nr_fields});
    struct sillage_field length = {0};
    bool stack_has_all = true;

    if (!event)
        return;
    for (size_t i = 0; i < class->nr_fields; i++) {
        const struct v1_event_field *theirs = class->fields[i];

        /* The macros hide the lengths from filters, and nothing else. A person may do otherwise. */
        stack_has_all &= theirs->nofilter == is_length(class, i);
        if (is_length(class, i)) {
            set_integer(&length, theirs->type);
            continue;
        }
        struct sillage_field *field = standin_event_add_field(event, theirs->name, theirs->nowrite);

        set_type(field, theirs->type);
        if (field->shape == SILLAGE_SHAPE_SEQUENCE)
            field->length_size = length.size;
        length.size = 0;
    }
    standin_event_finish(event);
    event->v1.recorder =
        (struct v1_event_recorder){sizeof event->v1.recorder, &event->v1.common, NULL, &channel};
    event->v1.common = (struct v1_event_common){
        .struct_size = sizeof event->v1.common,
        .type = V1_EVENT_TYPE_RECORDER,
        .child = &event->v1.recorder,
        .enabled = 1,
        .eval_filter = stack_has_all && (!event->has_pointers || event->has_filter_only),
        .run_filter = event->stack_is_values ? run_filter_on_values : run_filter,
    };
    if (stack_has_all && !event->has_filter_only &&
        lent_strings_guess(&event->lent_strings, &event->description, class->signature)) {
        event->relayed_probe = event->probes[0].func;
        event->probes[0].func = lent_strings_relay;
        event->v1.common.eval_filter = 1;
        event->v1.common.run_filter =
            event->lent_strings.count == 1 ? run_filter_on_string : run_filter_on_strings;
    }
}

/* The caller aborts on NULL, so a provider that cannot be held gets this instead. */
static char untraced;

SILLAGE_API void *lttng_ust_probe_register(const struct v1_probe_desc *description)
{
    const int saved_errno = errno;
    const bool is_known = description->major >= V1_PROVIDER_MAJOR &&
                          description->major <= V1_PROVIDER_MAJOR_WITH_BLOBS;
    struct standin_provider *provider =
        is_known ? standin_provider_create(description->nr_events) : NULL;

    if (provider) {
        for (unsigned i = 0; i < description->nr_events; i++)
            add_event(provider, description->event_desc[i]);
        standin_provider_publish(provider);
    } else {
        sillage_private_report_refusal(description->provider_name, is_known ? ENOMEM : EPROTO);
    }
    errno = saved_errno;
    return provider ?: (void *)&untraced;
}

SILLAGE_API void lttng_ust_probe_unregister(void *provider)
{
    if (provider != &untraced)
        standin_provider_destroy(provider);
}
