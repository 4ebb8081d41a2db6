#include "standin/provider.h"

#include "probe/private.h"
#include "standin/tracepoints.h"
#include "standin/watcher.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct standin_provider *standin_provider_create(size_t event_count)
{
    struct standin_provider *provider = calloc(
        1, sizeof *provider + event_count * (sizeof *provider->events + sizeof(linkage_offer *)));

    if (provider)
        provider->linkage.offers = (linkage_offer **)(provider->events + event_count);
    return provider;
}

struct standin_event *standin_provider_add(struct standin_provider *provider,
                                           const struct standin_outline *outline)
{
    const char *prefix = outline->provider ?: "";
    const size_t name_size = strlen(prefix) + 1 + strlen(outline->name) + 1;
    /* A field without a name ends the list. */
    const size_t room = outline->most_fields + 1;
    struct sillage_field *fields = calloc(1, room * sizeof *fields + name_size);

    if (!fields) {
        sillage_private_report_refusal(*prefix ? prefix : outline->name, ENOMEM);
        return NULL;
    }

    struct standin_event *event = &provider->events[provider->linkage.count];
    char *name = (char *)(fields + room);

    snprintf(name, name_size, "%s%s%s", prefix, *prefix ? ":" : "", outline->name);
    /* The level and the URI are weak symbols, which a provider may not have defined. */
    *event = (struct standin_event){
        .identity = {name, outline->signature},
        .probes = {{outline->probe, &event->v1}},
        .site = SILLAGE_SITE_INIT(&event->description),
        .description = {sizeof event->description,
                        outline->level && *outline->level ? **outline->level : SILLAGE_TRACE, 0,
                        name, fields, outline->model_uri ? *outline->model_uri : NULL},
        .fields = fields,
        .stack_is_values = true,
    };
    provider->linkage.offers[provider->linkage.count++] = &event->identity;
    return event;
}

struct sillage_field *standin_event_add_field(struct standin_event *event, const char *name,
                                              bool filter_only)
{
    struct sillage_field *field = &event->fields[event->description.field_count++];

    field->name = name;
    field->flags = filter_only ? SILLAGE_FIELD_FILTER_ONLY : 0;
    return field;
}

void standin_field_set_integer(struct sillage_field *field, unsigned bits, bool is_signed,
                               bool swapped, unsigned base)
{
    field->type = is_signed ? SILLAGE_TYPE_SIGNED : SILLAGE_TYPE_UNSIGNED;
    field->size = bits / 8;
    field->flags |= (swapped ? SILLAGE_FIELD_BIG_ENDIAN : 0) | (base == 16 ? SILLAGE_FIELD_HEX : 0);
}

void standin_field_set_float(struct sillage_field *field, unsigned bits)
{
    field->type = SILLAGE_TYPE_FLOAT;
    field->size = bits / 8;
}

bool standin_field_reserve_labels(struct sillage_field *field, size_t count)
{
    field->enumerators = calloc(count + 1, sizeof *field->enumerators);
    return field->enumerators;
}

void standin_field_add_label(struct sillage_field *field, const char *label, bool automatic,
                             uint64_t first, uint64_t last)
{
    struct sillage_enumerator *next =
        (struct sillage_enumerator *)field->enumerators + field->count;

    if (automatic)
        first = last = field->count ? (uint64_t)next[-1].last + 1 : 0;
    *next = (struct sillage_enumerator){label, (int64_t)first, (int64_t)last};
    field->count++;
}

void standin_event_finish(struct standin_event *event)
{
    for (size_t i = 0; i < event->description.field_count; i++) {
        const struct sillage_field *field = &event->fields[i];
        const bool is_pointer =
            field->shape != SILLAGE_SHAPE_SINGLE || field->type == SILLAGE_TYPE_STRING;

        if (field->flags & SILLAGE_FIELD_FILTER_ONLY)
            event->has_filter_only = true;
        else if (is_pointer)
            event->has_pointers = true;
        if (is_pointer || (field->flags & SILLAGE_FIELD_BIG_ENDIAN) ||
            (field->type == SILLAGE_TYPE_FLOAT && field->size == sizeof(float)))
            event->stack_is_values = false;
    }
}

void standin_provider_publish(struct standin_provider *provider)
{
    for (size_t i = 0; i < provider->linkage.count; i++)
        sillage_register((struct sillage_site *[]){&provider->events[i].site}, 1);
    linkage_lock();
    watcher_start();
    linkage_add_provider(&provider->linkage);
    linkage_unlock();
}

void standin_provider_destroy(struct standin_provider *provider)
{
    const int saved_errno = errno;

    if (!provider)
        return;
    linkage_lock();

    const bool is_unused = tracepoints_remove_provider(&provider->linkage);

    linkage_unlock();
    if (!is_unused) {
        errno = saved_errno;
        return;
    }
    for (size_t i = 0; i < provider->linkage.count; i++) {
        struct standin_event *event = &provider->events[i];

        sillage_unregister((struct sillage_site *[]){&event->site}, 1);
        for (size_t field = 0; field < event->description.field_count; field++)
            free((void *)event->fields[field].enumerators);
        free(event->fields);
    }
    free(provider);
    errno = saved_errno;
}
