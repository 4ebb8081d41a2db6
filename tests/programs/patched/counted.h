/* Functions that count their own calls, as the truth for a trace. Nothing here knows of Sillage. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

/* gcc still tells a caller which registers such a function leaves alone. */
#ifdef __clang__
#define KEPT __attribute__((noinline))
#else
#define KEPT __attribute__((noinline, noclone, no_icf))
#endif

#define DECLARE_COUNT(name) static long name##_calls;
#define COUNT(name) __atomic_add_fetch(&name##_calls, 1, __ATOMIC_RELAXED)
#define PRINT_COUNT(name) \
    if (name##_calls)     \
        printf("calls " #name " %ld\n", name##_calls);

#define CHECK(condition)                                            \
    do {                                                            \
        if (!(condition)) {                                         \
            fprintf(stderr, "line %d: %s\n", __LINE__, #condition); \
            abort();                                                \
        }                                                           \
    } while (0)
