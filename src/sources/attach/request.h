/*
 * What `record --pid` asks of the agent, a library that it loads into the process after libsillage
 * and the preloads. The agent changes nothing that the program uses. It lists the changes, and the
 * recorder makes and undoes them while the threads are stopped.
 */
#pragma once

#include "sources/patch/site_list.h"

#define AGENT_LIBRARY "libsillage-agent.so"
/* An agent stays loaded, so the number changes with the request's layout. */
#define AGENT_ENTRY "sillage_private_attach_1"

enum {
    AGENT_MOST_LIBRARIES = 8
};

enum agent_outcome {
    AGENT_WAS_NOT_CALLED,
    AGENT_IS_READY,
    AGENT_CANNOT_TRACE, /* SILLAGE_OFF is set, or there is no shared memory */
    AGENT_HAS_NO_MEMORY,
    AGENT_HAS_NO_PATCHES,
};

struct agent_request {
    uint32_t library_count;
    void *libraries[AGENT_MOST_LIBRARIES]; /* as dlopen() gave them */
    const char *patch_server;              /* or NULL */
    uint32_t filters, filter_verdict;      /* how many seccomp filters the recorder has judged */

    uint32_t outcome;
    /* These last until the next request. A slot is listed once for each value that it may hold. */
    const struct patch_site_list *code, *slots;
    /* Has the process take up new rules, or let go of its buffers, before its next event would. */
    void (*follow_rules)(void);
};

SILLAGE_API void sillage_private_attach_1(struct agent_request *request);
