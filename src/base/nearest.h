/* Finds what a mistyped name was meant to be. */
#pragma once

#include <stddef.h>

/* Start from {.typed = name}, offer each known name, then read `best`. */
struct nearest {
    const char *typed;
    const char *best; /* NULL if nothing offered is close enough to suggest */
    size_t distance;
};

void nearest_offer(struct nearest *nearest, const char *candidate);
