/* Keeps text that came from a user or a traced program from acting on a terminal. */
#pragma once

#include "base/buffer.h"

#include <stdint.h>

/* Reads one UTF-8 character and gives its size, or 0 if the bytes are not one. */
size_t utf8_decode(const char *text, size_t room, uint32_t *character);
/* Appends the text with its control characters (C0, DEL and C1) written as \xNN. */
void escape_for_terminal(struct buffer *out, const char *text, size_t size);
/* The same for a message of several lines, whose line feeds stay. */
void escape_lines_for_terminal(struct buffer *out, const char *text);
