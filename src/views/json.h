/* Pieces of JSON that the report, its page and the Perfetto export share. */
#pragma once

#include "base/buffer.h"
#include "views/tables.h"

/* Cuts the text to `most` bytes and an ellipsis. NULL is null. */
void json_put_text(struct buffer *out, const char *text, size_t most);
/* NO_NUMBER is null. */
void json_put_number(struct buffer *out, uint64_t number);
/* Each item of a list is followed by a comma, and this puts `closer` in the place of the last. */
void json_close(struct buffer *out, const char *closer);
