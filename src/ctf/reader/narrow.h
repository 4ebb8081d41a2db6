/*
 * Spares a reader the work of what its user will not look at. Call these before the first event, on
 * a reader that does not follow its traces.
 */
#pragma once

#include "ctf/reader/reader.h"

/* In the events of the class, any other field may hold a wrong value. */
void reader_narrow_fields(struct reader *reader, size_t class_index,
                          const struct field *const *fields, size_t count);
/* Leaves unread each stream that can hold no event of a wanted class, and its losses untold. */
void reader_narrow_streams(struct reader *reader, const bool *is_wanted_by_class);
/* Of all its streams' files. */
uint64_t reader_byte_count(struct reader *reader);
