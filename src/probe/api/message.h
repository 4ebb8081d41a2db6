/* A printf-style message, formatted without the heap, which the caller may be in the middle of. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

struct message {
    char *text; /* ends with a NUL */
    size_t length;
    char small[512];
};

/* Both leave errno alone. A message for which there is no memory is cut, and says so at its end. */
void message_format(struct message *message, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));
void message_release(struct message *message);
