#include "analysis/spans/span_class.h"

#include "base/hash.h"

struct span_class span_class_of(const struct event_class *class)
{
    const struct field *payload = class->scopes[SCOPE_PAYLOAD];
    struct span_class span = {
        .half = {span_role_of(class->model_uri), .name = span_name_hash(class->name)}};

    if (span.half.role.kind == SPAN_NONE || !payload)
        return span;
    span.sources = allocate(payload->member_count, sizeof *span.sources);
    span.half.fields = span.fields = allocate(payload->member_count, sizeof *span.fields);
    for (size_t i = 0; i < payload->member_count; i++) {
        const struct field *member = &payload->members[i];
        const struct span_field field = span_field_named(span.half.role.kind, member->name);

        /* A name that starts with an underscore is that of a sequence's length. */
        if ((member->kind != FIELD_INTEGER && member->kind != FIELD_TEXT) || *member->name == '_' ||
            (span.half.role.kind != SPAN_HALVES && field.use == SPAN_USE_PLAIN))
            continue;
        span.sources[span.half.field_count] = member;
        span.fields[span.half.field_count++] = field;
    }
    return span;
}

const struct span_half *span_class_read(struct span_class *class, const struct ctf_event *event,
                                        uint64_t process, uint32_t thread)
{
    for (size_t i = 0; i < class->half.field_count; i++) {
        const struct value *value = event_value(event, class->sources[i]);

        class->fields[i].value = class->sources[i]->kind == FIELD_TEXT
                                     ? hash_bytes(value->text, value->length)
                                     : value->integer;
    }
    class->half.process = class->spans_processes ? 0 : process;
    class->half.thread = thread;
    return &class->half;
}

bool span_classes_share_fields(const struct span_class *first, const struct span_class *second)
{
    for (size_t i = 0; i < first->half.field_count; i++) {
        for (size_t j = 0; j < second->half.field_count; j++) {
            if (first->fields[i].name == second->fields[j].name)
                return true;
        }
    }
    return false;
}

void span_class_free(struct span_class *class)
{
    free(TAKE(class->sources));
    free(TAKE(class->fields));
}
