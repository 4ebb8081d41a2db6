/*
 * An IPC namespace in which an engine traces programs: its own, or a container's. Each has its own
 * copy of the rules, and its programs make their own registries and buffers there. So nothing of
 * one container can be attached from another.
 */
#pragma once

#include "base/error.h"
#include "session/discovery/arrivals.h"
#include "session/discovery/segment_table.h"
#include "shared/rules.h"

#include <pthread.h>

struct ipc_namespace {
    struct segment_table table;
    uint32_t container;  /* the namespace's inode, or 0 for the engine's own */
    char *name;          /* of the container, as traces show it */
    unsigned buffers;    /* that the engine has attached there */
    bool is_left;        /* it has no rules any more, and is kept only for those buffers */
    bool is_empty;       /* no process is in it any more */
    bool is_open_to_all; /* programs of other users than the engine's are traced there too */

    uint32_t life;
    void *life_mapping;
    struct rules *rules;
    uint64_t rules_word;
    struct arrival_pipe arrivals; /* if the container cannot see the run directory */

    struct bell *bell;
    int bell_segment;
    pthread_t bell_thread;
    int alarm;
    bool is_closing;
};

/* Its bell makes the eventfd `alarm` readable. The second takes the table. */
MUST_CHECK struct error *namespace_open_own(bool is_open_to_all, int alarm,
                                            struct ipc_namespace **ipc);
MUST_CHECK struct error *namespace_open_container(struct segment_table *table, pid_t resident,
                                                  uint32_t container, int alarm,
                                                  struct ipc_namespace **ipc);
/* For a buffer that the engine has detached. */
void namespace_let_go(struct ipc_namespace *ipc);
/* Its rules are left in place. */
void namespace_close(struct ipc_namespace *ipc);

/* Whether the engine may take what that user has made there. */
static inline bool namespace_admits(const struct ipc_namespace *ipc, const struct shmid_ds *status)
{
    return ipc->is_open_to_all || status->shm_perm.cuid == geteuid();
}

/* How many attachments a segment has besides the engine's own `held`. */
unsigned namespace_count_users(const struct ipc_namespace *ipc, int segment, unsigned held);
MUST_CHECK struct error *shared_memory_error(int number, const char *purpose);
