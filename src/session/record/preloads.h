/* The libraries that a recording preloads into its command. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

struct preload {
    const char *option; /* also the name of the channel that its events get to themselves */
    const char *library;
    const char *events;
    bool needs_process_id; /* without it, records are smaller and a reader infers the process */
    bool needs_caller;
    /* Events that end what others began: a block whose release is filtered out seems leaked. */
    const char *unfiltered[3]; /* ends with NULL */
};

/* Ends with a NULL option. */
extern const struct preload preloads[];

/* By its option, which must be there. */
const struct preload *preload_named(const char *option);

static inline unsigned preload_bit(const struct preload *preload)
{
    return 1u << (preload - preloads);
}

/* To be freed, even after a failure. */
MUST_CHECK struct error *preload_path(const struct preload *preload, char **path);
/* Puts the libraries whose bits are set into this process's environment. */
MUST_CHECK struct error *preloads_export(unsigned wanted);
/*
 * Has session/discovery/filter_watch.c loaded into a program that may install a seccomp filter.
 * Call it just before the program is executed.
 */
void preload_filter_watch(const char *program);
