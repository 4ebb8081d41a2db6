/*
 * System V shared memory in the caller's own IPC namespace, as programs use it. Tracers go through
 * segment_table.h, which also reaches other namespaces and users. These calls may change errno.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/shm.h>

/* Of everything in shared memory. Programs do not follow rules of another version. */
#define CONTROL_VERSION 2

/* NULL on failure. `*status` is taken after attaching, so it is right even if the id was reused. */
void *segment_attach(int id, int flags, struct shmid_ds *status);

/* A new zeroed segment, attached. Unless it is to persist, it goes when its last user does. */
void *segment_create(key_t key, size_t size, int mode, bool persist, int *id);

/* The id of the segment with that key, which is made for this user if there is none. Or -1. */
int segment_of_key(key_t key, size_t size);

static inline void segment_detach(const void *address)
{
    shmdt(address);
}

/* It then goes when its last user does. */
static inline void segment_mark_for_removal(int id)
{
    shmctl(id, IPC_RMID, NULL);
}

/* Whether or not the caller may attach it. False if there is no such segment. */
bool segment_status(int id, struct shmid_ds *status);

/* The inode of the caller's IPC namespace, or 0 without /proc. */
uint32_t own_ipc_namespace(void);
/* Fixed by the kernel. */
#define FIRST_IPC_NAMESPACE UINT32_C(0xefffffff)
/* What the kernel shows for a user who has no number in the caller's user namespace. */
#define UNMAPPED_USER 65534

/* Visits every segment, whether or not the caller may attach it. Start from a zeroed scan. */
struct segment_scan {
    int next, end;
    int id;
    struct shmid_ds status;
};

bool segment_scan_next(struct segment_scan *scan);
