/*
 * Where a user's daemon and programs meet. Both sides derive it in the same way and the probe
 * only ever reads there, so this uses no allocation.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define SYSTEM_RUN_DIRECTORY "/run/sillage"

struct home {
    char run_directory[PATH_MAX]; /* may not exist yet */
    uint64_t identity;            /* the same however the path is spelt */
    uint32_t ipc_namespace;       /* the caller's */
    size_t shared_length; /* of the part of the path that all IPC namespaces have in common */
};

/*
 * $LTTNG_RUNDIR/.sillage or $LTTNG_HOME/.sillage if the variable is set;
 * else /run/sillage for root; else $HOME/.sillage if
 * the user owns $HOME; else /tmp/sillage-UID. Containers that share a home each need a daemon of
 * their own, so all but the first to start one have a folder of that, named for their namespace.
 */
void home_find(struct home *home);
/* For a traced program, to which $LTTNG_UST_APP_PATH comes first. */
void home_find_for_program(struct home *home);
/* In the order that a program tries them. */
#define PROGRAM_HOME_VARIABLES                                     \
    {                                                              \
        "LTTNG_UST_APP_PATH", "LTTNG_RUNDIR", "LTTNG_HOME", "HOME" \
    }
/* That of a home in this folder. */
uint64_t home_identity_in(const char *parent);

#define HOME_OF_NAMESPACE_PREFIX "ipc-"
#define HOME_OF_NAMESPACE HOME_OF_NAMESPACE_PREFIX "%u"

static inline bool home_is_system(const struct home *home)
{
    return strcmp(home->run_directory, SYSTEM_RUN_DIRECTORY) == 0;
}
