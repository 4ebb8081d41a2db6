#include "session/drain/layouts.h"

#include "shared/unflatten.h"

#include <sys/param.h>

static void add_fields(record_layout *layout, const struct sillage_field *fields, size_t count)
{
    for (const struct sillage_field *field = fields; count--; field++) {
        if (field->flags & SILLAGE_FIELD_FILTER_ONLY)
            continue;
        if (field->type == SILLAGE_TYPE_STRING) {
            layout_add_string(layout);
        } else if (field->shape == SILLAGE_SHAPE_SEQUENCE) {
            layout_add_bytes(layout, field->length_size);
            layout_add_sequence(layout, field->length_size, field->size);
        } else {
            layout_add_bytes(layout, (uint64_t)field->size *
                                         (field->shape == SILLAGE_SHAPE_ARRAY ? field->count : 1));
        }
    }
}

static bool describe_class(const struct stream_class *class, uint32_t id, record_layout *layout)
{
    const struct flat_description *flat =
        id < class->events.count ? class->events.items[id].flat : NULL;

    if (!flat)
        return false;

    AUTO_FREE struct sillage_description *description = description_unflatten(flat, flat->size);
    add_fields(layout, class->contexts.items,
               MIN(MAX(flat->context_count, class->common_contexts), class->contexts.count));
    add_fields(layout, description->fields, description->field_count);
    return true;
}

static bool describe(const void *context, uint32_t id, record_layout *layout)
{
    const struct stream_group *group = context;
    struct trace_writer *trace = group->trace;

    pthread_mutex_lock(&trace->lock);

    const bool is_known = group->stream_id < trace->classes.count &&
                          describe_class(&trace->classes.items[group->stream_id], id, layout);
    pthread_mutex_unlock(&trace->lock);
    return is_known;
}

struct layout_source stream_group_layouts(const struct stream_group *group)
{
    return (struct layout_source){describe, group};
}
