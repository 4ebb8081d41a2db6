/*
 * Turns what a prebuilt probe hands over into the values that libsillage records.
 *
 * A probe has two ways to show its fields: all at once, on the stack that it prepares for a
 * filter, or one by one, as writes between a reservation and a commit. The first is cheaper, but a
 * pointer on that stack may be to a C++ temporary that is gone, and whose memory the next field has
 * reused. So an event with pointers is gathered from its writes, each copied as it comes, unless
 * lent_strings.h shows them to be safe.
 */
#pragma once

#include "standin/provider.h"

struct field_staging;

/* Records an event without pointers from its filter stack. */
void staging_emit_stack(struct standin_event *event, const char *stack, const void *caller);

/* Keeps the fields that are only on the filter stack for the staging_begin() that follows. */
void staging_keep_stack(const struct standin_event *event, const char *stack);

/* Returns NULL if the probe is to write nothing. `size` is that of all its writes together. */
struct field_staging *staging_begin(struct standin_event *event, size_t size, const void *caller);
void staging_write(struct field_staging *staging, const void *from, size_t size);
/* Reads no further than the text's NUL, and fills the rest of `size` with zeros. */
void staging_write_text(struct field_staging *staging, const char *from, size_t size);
/* The last byte is a NUL even if the string has grown since it was measured. */
void staging_write_string(struct field_staging *staging, const char *from, size_t size);
void staging_commit(struct field_staging *staging);
