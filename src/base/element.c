#include "base/element.h"

#include <inttypes.h>

static struct element *add(struct element *parent, const char *name, enum element_kind kind,
                           char *text)
{
    struct element *child = NEW(struct element);

    *child = (struct element){name, kind, .text = text};
    return *VECTOR_ADD(&parent->children) = child;
}

struct element *add_object(struct element *parent, const char *name)
{
    return add(parent, name, ELEMENT_OBJECT, NULL);
}

struct element *add_list(struct element *parent, const char *name)
{
    return add(parent, name, ELEMENT_LIST, NULL);
}

struct element *add_text(struct element *parent, const char *name, const char *text)
{
    return add(parent, name, ELEMENT_TEXT, copy_string(text ?: ""));
}

struct element *add_number(struct element *parent, const char *name, uint64_t number)
{
    return add(parent, name, ELEMENT_LITERAL, format_string("%" PRIu64, number));
}

struct element *add_signed(struct element *parent, const char *name, int64_t number)
{
    return add(parent, name, ELEMENT_LITERAL, format_string("%" PRId64, number));
}

struct element *add_bool(struct element *parent, const char *name, bool value)
{
    return add(parent, name, ELEMENT_LITERAL, copy_string(value ? "true" : "false"));
}

void element_clear(struct element *element)
{
    VECTOR_FOR_EACH(child, &element->children) {
        element_clear(*child);
        free(*child);
    }
    VECTOR_FREE(&element->children);
    free(TAKE(element->text));
}
