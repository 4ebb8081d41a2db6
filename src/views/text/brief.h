/* Values and fields in a few words, for a table's cell or a sentence. Neither is escaped. */
#pragma once

#include "base/buffer.h"
#include "ctf/reader/reader.h"

/* The first label that an enumeration has for the value, or NULL. */
const char *field_label(const struct field *field, const struct value *value);
/* A text is not quoted, and an enumeration is its label. */
void brief_append_value(struct buffer *out, const struct field *field, const struct value *value);
/*
 * The payloads of a call's two events, as `id=7 path="/a"`; to be freed. Either may be NULL, or
 * have no class. A field that the end has with another value is NAME_end. NULL if there is none.
 */
char *brief_fields(const struct ctf_event *begin, const struct ctf_event *end);
