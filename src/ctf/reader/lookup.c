/* Finds fields and environment entries by name. */
#include "ctf/reader/reader.h"

const struct field *field_member(const struct field *field, const char *name)
{
    for (size_t i = 0; field && i < field->member_count; i++) {
        if (strcmp(field->members[i].name, name) == 0)
            return &field->members[i];
    }
    return NULL;
}

const struct field *event_class_field(const struct event_class *class, const char *name)
{
    return field_member(class->scopes[SCOPE_PAYLOAD], name);
}

const struct field *event_class_context(const struct event_class *class, const char *name)
{
    const struct field *field = NULL;

    for (int scope = SCOPE_EVENT_CONTEXT; scope >= 0 && !field; scope--)
        field = field_member(class->scopes[scope], name);
    return field;
}

const struct field *event_class_tid(const struct event_class *class)
{
    return field_if(event_class_context(class, "vtid"), FIELD_INTEGER)
               ?: field_if(event_class_context(class, "tid"), FIELD_INTEGER);
}

const struct field *event_class_pid(const struct event_class *class)
{
    return field_if(event_class_context(class, "vpid"), FIELD_INTEGER)
               ?: field_if(event_class_context(class, "pid"), FIELD_INTEGER);
}

const struct env_entry *trace_env(const struct opened_trace *trace, const char *name)
{
    VECTOR_FOR_EACH(entry, &trace->env) {
        if (strcmp(entry->name, name) == 0)
            return entry;
    }
    return NULL;
}

const char *trace_env_text(const struct opened_trace *trace, const char *name)
{
    const struct env_entry *entry = trace_env(trace, name);

    return entry ? entry->text : NULL;
}
