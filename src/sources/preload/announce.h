/*
 * Makes sure that a trace knows the object behind each address that a preload records, from the
 * first instruction of a library's constructor on. Wrapping dlopen() would tell it too late, and
 * would change which files dlopen() finds, since the search path is its caller's.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    ANNOUNCED_PAGE_SIZE = 4096,
    ANNOUNCED_PAGE_SLOTS = 8192,
};

/* Page numbers that need no second look until something is unloaded. */
extern __attribute__((visibility("hidden"))) uintptr_t announced_pages[ANNOUNCED_PAGE_SLOTS];

void announce_page(const void *address);
/* Called after dlclose(), in a preload that defines it. */
__attribute__((visibility("hidden"))) void forget_unloaded_code(void);

static inline __attribute__((always_inline)) bool is_announced(const void *address)
{
    const uintptr_t page = (uintptr_t)address / ANNOUNCED_PAGE_SIZE;

    return __atomic_load_n(&announced_pages[page % ANNOUNCED_PAGE_SLOTS], __ATOMIC_RELAXED) == page;
}

static inline void announce(const void *address)
{
    if (__builtin_expect(!is_announced(address), 0))
        announce_page(address);
}
