/* Expressions, which name what a condition captures from an event. */
#include "base/starts_with.h"
#include "ctl/trigger/objects.h"
#include "session/trigger/capture.h"

struct lttng_event_expr {
    enum lttng_event_expr_type type;
    char *name, *provider;
    struct lttng_event_expr *array; /* of an element */
    unsigned index;
};

#define EXPRESSION lttng_event_expr, lttng_event_expr_status, LTTNG_EVENT_EXPR_STATUS_
#define TYPE(name) LTTNG_EVENT_EXPR_TYPE_##name
#define IS(name) (self->type == TYPE(name))

static struct lttng_event_expr *new_field(enum lttng_event_expr_type type, const char *provider,
                                          const char *name)
{
    struct lttng_event_expr *expression = name ? NEW(struct lttng_event_expr) : NULL;

    if (expression)
        *expression =
            (struct lttng_event_expr){type, copy_string(name), .provider = copy_string(provider)};
    return expression;
}

struct lttng_event_expr *lttng_event_expr_event_payload_field_create(const char *name)
{
    return new_field(TYPE(EVENT_PAYLOAD_FIELD), NULL, name);
}

struct lttng_event_expr *lttng_event_expr_channel_context_field_create(const char *name)
{
    return new_field(TYPE(CHANNEL_CONTEXT_FIELD), NULL, name);
}

struct lttng_event_expr *lttng_event_expr_app_specific_context_field_create(const char *provider,
                                                                            const char *name)
{
    return provider ? new_field(TYPE(APP_SPECIFIC_CONTEXT_FIELD), provider, name) : NULL;
}

struct lttng_event_expr *lttng_event_expr_array_field_element_create(struct lttng_event_expr *array,
                                                                     unsigned index)
{
    struct lttng_event_expr *element = array ? NEW(struct lttng_event_expr) : NULL;

    if (element)
        *element = (struct lttng_event_expr){TYPE(ARRAY_FIELD_ELEMENT), .array = array, index};
    return element;
}

void lttng_event_expr_destroy(struct lttng_event_expr *expression)
{
    while (expression) {
        struct lttng_event_expr *array = expression->array;

        free(expression->name);
        free(expression->provider);
        free(expression);
        expression = array;
    }
}

/* clang-format off */
READER(lttng_event_expr, event_expr_get_type, enum lttng_event_expr_type, true, self->type,
       TYPE(INVALID))
READER(lttng_event_expr, event_expr_event_payload_field_get_name, const char *,
       IS(EVENT_PAYLOAD_FIELD), self->name, NULL)
READER(lttng_event_expr, event_expr_channel_context_field_get_name, const char *,
       IS(CHANNEL_CONTEXT_FIELD), self->name, NULL)
READER(lttng_event_expr, event_expr_app_specific_context_field_get_provider_name, const char *,
       true, self->provider, NULL)
READER(lttng_event_expr, event_expr_app_specific_context_field_get_type_name, const char *,
       IS(APP_SPECIFIC_CONTEXT_FIELD), self->name, NULL)
READER(lttng_event_expr, event_expr_array_field_element_get_parent_expr,
       const struct lttng_event_expr *, true, self->array, NULL)
GETTER(EXPRESSION, event_expr_array_field_element_get_index, unsigned, self->array, self->index)
/* clang-format on */

char *expression_text(const struct lttng_event_expr *expression)
{
    AUTO_FREE char *indexes = copy_string("");

    for (; expression->array; expression = expression->array) {
        AUTO_FREE char *later = TAKE(indexes);

        indexes = format_string("[%u]%s", expression->index, later);
    }
    if (expression->provider)
        return format_string("$app.%s:%s%s", expression->provider, expression->name, indexes);
    /* LTTng takes a context's name with its prefix too. */
    const bool lacks_prefix =
        expression->type == TYPE(CHANNEL_CONTEXT_FIELD) && !starts_with(expression->name, "$ctx.");
    return format_string("%s%s%s", lacks_prefix ? "$ctx." : "", expression->name, indexes);
}

bool lttng_event_expr_is_equal(const struct lttng_event_expr *one,
                               const struct lttng_event_expr *other)
{
    if (!one || !other)
        return one == other;

    AUTO_FREE char *text = expression_text(one), *other_text = expression_text(other);

    return strcmp(text, other_text) == 0;
}

struct lttng_event_expr *expression_wrap(const char *text)
{
    static const enum lttng_event_expr_type types[] = {
        [CAPTURE_FIELD] = TYPE(EVENT_PAYLOAD_FIELD),
        [CAPTURE_CONTEXT] = TYPE(CHANNEL_CONTEXT_FIELD),
        [CAPTURE_APPLICATION] = TYPE(APP_SPECIFIC_CONTEXT_FIELD),
    };
    AUTO_CAPTURE struct capture capture = {0};

    error_free(capture_parse(text, &capture));

    char *name = capture.name;
    const char *provider = capture.source == CAPTURE_APPLICATION ? strsep(&name, ":") : NULL;
    struct lttng_event_expr *field = new_field(types[capture.source], provider, name ?: "");

    return capture.has_index ? lttng_event_expr_array_field_element_create(field, capture.index)
                             : field;
}
