/* The options of `record` that trace a program through a preloaded library. */
#pragma once

#include "cli/command.h"

struct preload {
    const char *option; /* also the name of the channel that its events get to themselves */
    const char *library;
    const char *events;
    bool needs_process_id; /* without it, records are smaller and a reader infers the process */
    bool needs_caller;
    /* Events that end what others began. A block whose release was filtered out would seem leaked.
     */
    const char *unfiltered[2];
};

/* Ends with a NULL option. */
extern const struct preload preloads[];

/* Puts the libraries that the options ask for into this process's environment. */
MUST_CHECK struct error *preloads_export(const struct arguments *arguments);
bool preloads_are_wanted(const struct arguments *arguments);
