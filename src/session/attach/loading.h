/* The errand that loads Sillage's libraries into a running process, and calls the agent. */
#pragma once

#include "session/attach/loader.h"
#include "shared/clearance.h"
#include "sources/attach/request.h"

struct loading_order {
    string_vector preloads;   /* their paths */
    const char *patch_server; /* or NULL */
    struct clearance_answer filters;
    uint64_t patience_ns;
};

/* Gives the request as the agent has answered it. Its pointers are the other process's. */
MUST_CHECK struct error *loading_run(struct image *image, const struct loader *loader,
                                     const struct loading_order *order,
                                     struct agent_request *answer);
