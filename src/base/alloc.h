/*
 * Allocation for the tools and the daemon, never for the probe.
 *
 * Running out of memory ends the process with a message. That is safe because every owner of a
 * trace must already survive being killed at any instruction, and it spares each caller a path
 * that no test would reach. Sizes that come from outside are checked against a limit first.
 */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Zeroed memory. */
void *allocate(size_t count, size_t size) __attribute__((malloc, returns_nonnull));
void *reallocate(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
#define NEW(type) ((type *)allocate(1, sizeof(type)))

/* NULL copies to NULL. */
char *copy_string(const char *text);
/* The copy ends with an extra NUL, so a copy of part of a string is a string. */
void *copy_bytes(const void *bytes, size_t size) __attribute__((returns_nonnull));
char *format_string(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *vformat_string(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0), returns_nonnull));

/* Takes ownership out of a variable that has a clean-up attribute. */
#define TAKE(pointer)                           \
    ({                                          \
        __typeof__(pointer) taken_ = (pointer); \
        (pointer) = NULL;                       \
        taken_;                                 \
    })

/* After DEFINE_CLEANUP(struct x *, x_free), AUTO(x_free) frees a variable as its scope ends. */
#define DEFINE_CLEANUP(type, destructor)                                            \
    __attribute__((unused)) static inline void destructor##_cleanup(type *variable) \
    {                                                                               \
        if (*variable)                                                              \
            destructor(*variable);                                                  \
    }
#define AUTO(destructor) __attribute__((cleanup(destructor##_cleanup)))

static inline void free_cleanup(void *variable)
{
    free(*(void **)variable);
}
#define AUTO_FREE AUTO(free)

static inline void close_cleanup(const int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
}
#define AUTO_CLOSE AUTO(close)
