/*
 * Finds the words in which the loader has put the address of a function that a preload wraps, or
 * will at the first call: what LD_PRELOAD would have filled in otherwise.
 */
#pragma once

#include "sources/patch/site_list.h"

/* What the agent renames a library to that was loaded from a copy in memory. */
#define NAME_OF_COPY "in-memory/libsillage"

struct wrapped_function {
    const char *name;
    uintptr_t real;    /* the definition that the process uses */
    uintptr_t wrapper; /* the outermost */
};

/* The list lasts until the next call. NULL if there is no memory. */
const struct patch_site_list *slots_list(const struct wrapped_function *functions, size_t count);
