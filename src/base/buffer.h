/* A growable run of bytes. A zeroed buffer is empty. */
#pragma once

#include <stddef.h>

struct buffer {
    char *data; /* once anything was appended, a NUL follows the last byte */
    size_t size, capacity;
};

/* Makes room for `size` more bytes and gives their address, without counting them. */
char *buffer_reserve(struct buffer *buffer, size_t size);
void buffer_append(struct buffer *buffer, const void *bytes, size_t size);
void buffer_append_string(struct buffer *buffer, const char *text);
void buffer_printf(struct buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Empties the buffer and gives its bytes to the caller as a string. */
char *buffer_take(struct buffer *buffer);
void buffer_free(struct buffer *buffer);
#define AUTO_BUFFER __attribute__((cleanup(buffer_free)))
