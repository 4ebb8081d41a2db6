#include "daemon/programs.h"

static const char *type_name(const struct sillage_field *field)
{
    if (field->type == SILLAGE_TYPE_STRING || field->flags & SILLAGE_FIELD_TEXT)
        return "string";
    if (field->shape != SILLAGE_SHAPE_SINGLE)
        return "other";
    if (field->type == SILLAGE_TYPE_FLOAT)
        return "float";
    return field->count ? "enum" : "integer";
}

static void describe_event(const struct sillage_description *description,
                           struct listed_event *event)
{
    event->name = copy_string(description->name);
    event->level = description->level;
    for (size_t i = 0; i < description->field_count; i++) {
        const struct sillage_field *field = &description->fields[i];
        bool filter_only = field->flags & SILLAGE_FIELD_FILTER_ONLY;

        if (field->shape == SILLAGE_SHAPE_SEQUENCE)
            *VECTOR_ADD(&event->fields) = (struct listed_field){
                format_string("_%s_length", field->name), copy_string("integer"), filter_only};
        *VECTOR_ADD(&event->fields) = (struct listed_field){
            copy_string(field->name), copy_string(type_name(field)), filter_only};
    }
}

void list_program(void *reply, pid_t pid, const description_vector *events)
{
    struct listed_program *listed = VECTOR_ADD(&((struct reply *)reply)->programs);

    listed->pid = pid;
    listed->name = procfs_command(pid);
    VECTOR_FOR_EACH(description, events)
        describe_event(*description, VECTOR_ADD(&listed->events));
}
