#include "analysis/selection/event_filter.h"

static const struct field *find_field(const struct event_class *class,
                                      const struct filter_node *name)
{
    return (name->kind == FILTER_FIELD ? event_class_field : event_class_context)(class,
                                                                                  name->text);
}

static enum filter_lookup_result look_up(void *event_pointer, const struct filter_node *name,
                                         enum filter_type *type, struct filter_value *result)
{
    const struct ctf_event *event = event_pointer;
    const struct field *field = find_field(event->class, name);
    /* NULL past the end of an array, where only the field's kind is still wanted. */
    const struct value *value = field ? event_value(event, field) : NULL;
    struct value scratch;

    for (size_t i = 0; field && i < name->selectors.count; i++) {
        const struct filter_selector *selector = &name->selectors.items[i];
        const struct field *outer = field;

        if (selector->member) {
            field = field_member(outer, selector->member);
            if (!field ||
                (value && outer->kind == FIELD_VARIANT && field != &outer->members[value->integer]))
                value = NULL;
            value = value ? member_value(outer, value, field) : NULL;
        } else if (outer->kind == FIELD_ARRAY) {
            field = outer->members;
            value = value && selector->index < value->length
                        ? element_value(outer, value, selector->index, &scratch)
                        : NULL;
        } else {
            field = NULL;
        }
    }
    if (!field || field->kind > FIELD_TEXT)
        return FILTER_ABSENT;
    *type = field->kind == FIELD_INTEGER ? FILTER_TYPE_INTEGER
            : field->kind == FIELD_REAL  ? FILTER_TYPE_REAL
                                         : FILTER_TYPE_TEXT;
    if (!value)
        return FILTER_PAST_END;
    if (field->kind == FIELD_TEXT)
        *result = (struct filter_value){.text = value->text, .limit = value->length};
    else if (field->kind == FIELD_REAL)
        result->real = value->real;
    else
        result->integer = (int64_t)value->integer;
    return FILTER_FOUND;
}

bool event_passes(const struct filter_node *filter, const struct ctf_event *event)
{
    return filter_evaluate(filter, look_up, (void *)event);
}

bool filter_asks_about(const struct filter_node *filter, const struct event_class *class)
{
    return filter &&
           ((filter->kind == FILTER_FIELD && find_field(class, filter)) ||
            filter_asks_about(filter->left, class) || filter_asks_about(filter->right, class));
}

struct remembered_name {
    const struct filter_node *name;
    enum filter_lookup_result result;
    enum filter_type type;
    struct filter_value value;
    char *text; /* that the value points at, or NULL */
};

struct filter_memo {
    VECTOR(struct remembered_name) names;
};

static void remember(struct filter_memo *memo, const struct filter_node *node,
                     const struct ctf_event *event)
{
    if (!node)
        return;
    remember(memo, node->left, event);
    remember(memo, node->right, event);
    if (node->kind != FILTER_FIELD && node->kind != FILTER_CONTEXT)
        return;

    struct remembered_name found = {.name = node};
    found.result = look_up((void *)event, node, &found.type, &found.value);
    if (found.result == FILTER_FOUND && found.type == FILTER_TYPE_TEXT)
        found.value.text = found.text = copy_bytes(found.value.text, found.value.limit);
    if (found.result != FILTER_ABSENT)
        *VECTOR_ADD(&memo->names) = found;
}

struct filter_memo *filter_memo_of(const struct filter_node *filter, const struct ctf_event *begin)
{
    struct filter_memo *memo = NEW(struct filter_memo);

    remember(memo, filter, begin);
    return memo;
}

void filter_memo_free(struct filter_memo *memo)
{
    if (!memo)
        return;
    VECTOR_FOR_EACH(name, &memo->names)
        free(name->text);
    VECTOR_FREE(&memo->names);
    free(memo);
}

struct filtered_pair {
    const struct filter_memo *begin;
    const struct ctf_event *end;
};

static enum filter_lookup_result look_up_in_pair(void *pointer, const struct filter_node *name,
                                                 enum filter_type *type, struct filter_value *value)
{
    const struct filtered_pair *pair = pointer;
    const enum filter_lookup_result result = look_up((void *)pair->end, name, type, value);

    VECTOR_FOR_EACH(remembered, &pair->begin->names) {
        if (result == FILTER_ABSENT && remembered->name == name) {
            *type = remembered->type;
            *value = remembered->value;
            return remembered->result;
        }
    }
    return result;
}

bool pair_passes(const struct filter_node *filter, const struct filter_memo *begin,
                 const struct ctf_event *end)
{
    return filter_evaluate(filter, look_up_in_pair, &(struct filtered_pair){begin, end});
}

void warn_of_unknown_names(const struct filter_node *filter, const struct reader *reader)
{
    if (!filter)
        return;
    warn_of_unknown_names(filter->left, reader);
    warn_of_unknown_names(filter->right, reader);
    if (filter->kind != FILTER_FIELD && filter->kind != FILTER_CONTEXT)
        return;

    bool is_field = filter->kind == FILTER_FIELD, has_context = false;
    for (size_t i = 0; i < reader_class_count(reader); i++) {
        if (find_field(reader_class(reader, i), filter))
            return;
        has_context |= event_class_context(reader_class(reader, i), filter->text) != NULL;
    }

    struct error *warning = error_new("No event of the trace has the %s `%s`",
                                      is_field ? "field" : "context", filter->text);
    error_warn(has_context ? error_remedy(warning, "Did you mean `$ctx.%s`?", filter->text)
                           : warning);
}
