/* System V shared memory, as both programs and owners use it. These calls may change errno. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/shm.h>

/* Of everything in shared memory. Programs do not follow rules of another version. */
#define CONTROL_VERSION 1

/* NULL on failure. `*status` is taken after attaching, so it is right even if the id was reused. */
void *segment_attach(int id, int flags, struct shmid_ds *status);

/* A new zeroed segment, attached. Unless it is to persist, it goes when its last user does. */
void *segment_create(key_t key, size_t size, int mode, bool persist, int *id);

/* Visits the segments that the caller may read. Start from a zeroed scan. */
struct segment_scan {
    int next, end;
    int id;
    struct shmid_ds status;
};

bool segment_scan_next(struct segment_scan *scan);
