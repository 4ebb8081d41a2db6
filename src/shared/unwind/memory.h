/* The unwinder's only way to a stack, which may be its own, or a copy of another process's. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* The `size` bytes at `start` in the program can be read at `bytes`. */
struct stack_window {
    uint64_t start, size;
    const void *bytes;
    /* Moves the window onto the 8 bytes at the address, if they can be read. May be NULL. */
    bool (*move)(struct stack_window *window, uint64_t address);
    bool is_guessing; /* set once a frame pointer was followed, which may be any number */
};

/* It reads other functions' frames, which a sanitizer has fenced off. */
static inline __attribute__((no_sanitize_address)) bool
window_read(struct stack_window *window, uint64_t address, uint64_t *value)
{
    /* A window's edges are aligned too, so a word that starts in it ends in it. */
    if (__builtin_expect(address % sizeof *value != 0, false) ||
        (__builtin_expect(address - window->start >= window->size, false) &&
         !(window->move && window->move(window, address))))
        return false;
    *value =
        *(const volatile uint64_t *)((uintptr_t)window->bytes + (size_t)(address - window->start));
    return true;
}
