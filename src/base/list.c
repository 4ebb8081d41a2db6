#include "base/list.h"

#include "base/buffer.h"

bool list_split(const char *list, const char *separators, string_vector *items)
{
    AUTO_BUFFER struct buffer item = {0};
    bool none_is_empty = true;

    for (const char *at = list;; at++) {
        if (!strchr(separators, *at)) {
            at += at[0] == '\\' && at[1] == ',';
            if (item.size || *at != ' ')
                buffer_append(&item, at, 1);
            continue;
        }
        while (item.size && item.data[item.size - 1] == ' ')
            item.data[--item.size] = '\0';
        if (item.size)
            *VECTOR_ADD(items) = buffer_take(&item);
        else
            none_is_empty = false;
        if (!*at)
            return none_is_empty;
    }
}

bool strings_contain(const string_vector *strings, const char *text)
{
    VECTOR_FOR_EACH(string, strings)
        if (strcmp(*string, text) == 0)
            return true;
    return false;
}
