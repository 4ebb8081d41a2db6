#include "base/shorten.h"

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/starts_with.h"

#define ELLIPSIS "…"

enum {
    DEEPEST_KEPT = 3
};

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

size_t text_width(const char *text)
{
    size_t width = 0;

    for (; *text; text++)
        width += !continues_character(*text);
    return width;
}

/* A parenthesis after a space holds a remark, such as a place in the source. */
static bool opens_parameters(const char *name, const char *at)
{
    return *at == '(' && at > name && at[-1] != ' ' && at[-1] != ':' && at[1] != ')';
}

bool name_can_be_shortened(const char *name)
{
    for (const char *at = name; *at; at++)
        if (*at == '<' || starts_with(at, "::") || opens_parameters(name, at))
            return true;
    return false;
}

/* The length of what starts here and must not be taken for a bracket. */
static size_t token_length(const char *at)
{
    if (starts_with(at, "operator"))
        return strlen("operator") + strspn(at + strlen("operator"), "<>=-");
    return starts_with(at, "->") ? 2 : 1;
}

/* Keeps `kept_depth` levels of template arguments. */
static char *fold(const char *name, size_t kept_depth, bool keeps_parameters)
{
    struct buffer out = {0};
    size_t angles = 0, parentheses = 0; /* the second counts only from a list that is left out */

    buffer_append_string(&out, "");
    for (const char *at = name; *at; at += token_length(at)) {
        angles -= *at == '>' && angles;
        parentheses -= *at == ')' && parentheses;

        const bool is_shown = angles <= kept_depth && !parentheses;
        angles += *at == '<';
        parentheses +=
            *at == '(' && (parentheses || (!keeps_parameters && opens_parameters(name, at)));
        if (is_shown)
            buffer_append(&out, at, token_length(at));
        if (is_shown && (angles > kept_depth || parentheses))
            buffer_append_string(&out, ELLIPSIS);
    }
    return buffer_take(&out);
}

/* A function's own name comes last, so the cut is at the front, and between scopes if it can be. */
static char *cut_front(const char *name, size_t width)
{
    const char *tail = name;

    for (size_t excess = text_width(name) - width + 1; excess && *tail; excess--)
        while (continues_character(*++tail))
            continue;

    const char *scope = strstr(tail, "::");
    return format_string(ELLIPSIS "%s", scope && text_width(scope) > width / 2 ? scope : tail);
}

char *shorten_name(const char *name, size_t width)
{
    if (text_width(name) <= width || !name_can_be_shortened(name))
        return copy_string(name);
    for (size_t depth = DEEPEST_KEPT + 1; depth--;) {
        AUTO_FREE char *folded = fold(name, depth, true);

        if (text_width(folded) <= width)
            return TAKE(folded);
    }

    AUTO_FREE char *bare = fold(name, 0, false);
    return text_width(bare) <= width ? TAKE(bare) : cut_front(bare, width);
}
