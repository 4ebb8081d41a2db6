/* Each function that a test expects in a stack notes itself, so a program knows its own path. */
#pragma once

#include "frame.h"

#include <sillage.h>
#include <string.h>

struct path {
    const char *function;
    const struct path *caller;
};

/* Its address escapes, which also keeps the function from ending in a jump. */
#define ENTER(caller) const struct path here = {__func__, caller}

/* Emits an event whose text names the functions that its stack must have, innermost first. */
static inline __attribute__((always_inline)) void tell_path(const char *way,
                                                            const struct path *path)
{
    char text[200] = "", *end = text;

    for (; path && end < text + sizeof text - 40; path = path->caller)
        end = stpcpy(stpcpy(end, path->function), " ");
    sillage_event(test, here, sillage_string(way, way), sillage_string(path, text));
    __asm__ volatile("" ::: "memory");
}
