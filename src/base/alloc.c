#include "base/alloc.h"

#include <stdio.h>
#include <string.h>

static void *checked(void *memory)
{
    if (!memory) {
        fputs("Error: Out of memory.\nFree some memory or raise `ulimit -v`, then try again.\n",
              stderr);
        _exit(EXIT_FAILURE);
    }
    return memory;
}

void *allocate(size_t count, size_t size)
{
    return checked(calloc(count ?: 1, size ?: 1));
}

void *reallocate(void *memory, size_t count, size_t size)
{
    return checked(reallocarray(memory, count ?: 1, size ?: 1));
}

char *copy_string(const char *text)
{
    return text ? checked(strdup(text)) : NULL;
}

void *copy_bytes(const void *bytes, size_t size)
{
    void *copy = allocate(size + 1, 1);

    return size ? memcpy(copy, bytes, size) : copy;
}

char *vformat_string(const char *format, va_list arguments)
{
    char *text;

    return checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *format_string(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = vformat_string(format, arguments);
    va_end(arguments);
    return text;
}
