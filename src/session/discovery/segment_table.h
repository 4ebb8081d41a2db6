/*
 * The System V segments of one IPC namespace, as a tracer makes, finds, attaches and removes them.
 * The namespace may be a container's, and root may lack CAP_IPC_OWNER, as it does under Docker.
 * These set errno when they fail.
 */
#pragma once

#include "base/vector.h"
#include "shared/segment.h"

struct segment_table {
    /* Descriptors that keep a container's namespaces, and so its segments, alive; or else -1. */
    int ipc, users;
    uid_t owner;               /* whom the programs there trust to make rules */
    bool owner_is_provisional; /* the container's users had no numbers yet */
};

struct segment_table segment_table_own(void);
/* That of a process. Gives 0, or the errno for which it cannot be entered. */
int segment_table_open(pid_t pid, struct segment_table *table);
/* That has done this once. True if the owner has changed. */
bool segment_table_choose_owner(struct segment_table *table, pid_t resident);
void segment_table_close(struct segment_table *table);

struct segment_entry {
    int id;
    struct shmid_ds status;
};
typedef VECTOR(struct segment_entry) segment_vector;

void segment_table_list(const struct segment_table *table, segment_vector *segments);
bool segment_table_status(const struct segment_table *table, int id, struct shmid_ds *status);
/* Anybody may have made it. `*status` is taken after attaching. shmdt() detaches it. */
void *segment_table_attach(const struct segment_table *table, int id, struct shmid_ds *status);
void segment_table_remove(const struct segment_table *table, int id);

struct segment_order {
    key_t key;
    size_t size;
    int mode;
    uid_t creator;
    bool persists; /* or else it goes when its last user does */
};

/* Zeroed and attached. */
void *segment_table_create(const struct segment_table *table, const struct segment_order *order,
                           int *id);
