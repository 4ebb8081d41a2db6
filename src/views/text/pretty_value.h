/* Names and values as they appear in a line of pretty.h. */
#pragma once

#include "views/text/pretty.h"

#define EVENT_COLOUR "\033[1;35m"
#define NAME_COLOUR "\033[36m"
#define TIME_COLOUR "\033[33m"
#define NO_COLOUR "\033[0m"

void pretty_append_name(const struct pretty_style *style, struct buffer *out, const char *colour,
                        const char *name);
void pretty_append_member_name(const struct pretty_style *style, struct buffer *out, bool is_first,
                               const struct field *member);
void pretty_append_quoted(const struct pretty_style *style, struct buffer *out, const char *text,
                          size_t length);
void pretty_append_value(const struct pretty_style *style, struct buffer *out,
                         const struct field *field, const struct value *value);
