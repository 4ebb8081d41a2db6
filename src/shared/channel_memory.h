/* A channel's buffer for one user or process: a label, its events' ids, a ring set, and tables. */
#pragma once

#include "base/hash.h"
#include "shared/catalog.h"
#include "shared/map_table.h"
#include "shared/ring/layout.h"
#include "shared/stack_table.h"

#include <sys/shm.h>

struct channel_memory {
    uint64_t tracer;
    uint64_t channel;   /* its serial; written last */
    int64_t created;    /* seconds since 1970 */
    char program[16];   /* that created it, or first attached it */
    uint32_t folder;    /* the tracer's note of which of several like-named folders it goes to */
    char container[48]; /* and of the name that it has for the container */
    struct event_catalog catalog;
};

#define CHANNEL_RINGS_OFFSET \
    ((sizeof(struct channel_memory) + RING_DATA_ALIGNMENT - 1) & -(size_t)RING_DATA_ALIGNMENT)

/* Tracers recognise buffers in the system's table by the low bits of their size. */
#define CHANNEL_SIZE_MARK 0x5b1d

static inline uint64_t channel_aligned(uint64_t size)
{
    return (size + RING_DATA_ALIGNMENT - 1) & -(uint64_t)RING_DATA_ALIGNMENT;
}

static inline uint64_t channel_map_offset(const struct ring_geometry *geometry)
{
    return CHANNEL_RINGS_OFFSET + channel_aligned(ring_set_size(geometry)) +
           (geometry->stack_capacity ? channel_aligned(stack_table_size(geometry->stack_capacity))
                                     : 0);
}

static inline uint64_t channel_map_size(const struct ring_geometry *geometry)
{
    return geometry->map_capacity ? map_table_size(geometry->map_capacity, geometry->cpu_count) : 0;
}

static inline uint64_t channel_memory_size(const struct ring_geometry *geometry)
{
    return channel_map_offset(geometry) + channel_aligned(channel_map_size(geometry)) +
           CHANNEL_SIZE_MARK;
}

static inline struct map_table channel_map(struct channel_memory *memory,
                                           const struct ring_geometry *geometry)
{
    return map_table_at((char *)memory + channel_map_offset(geometry), geometry->map_capacity,
                        geometry->cpu_count);
}

static inline bool looks_like_channel_memory(const struct shmid_ds *status)
{
    return status->shm_segsz > CHANNEL_RINGS_OFFSET &&
           status->shm_segsz % RING_DATA_ALIGNMENT == CHANNEL_SIZE_MARK;
}

static inline struct ring_map channel_rings(struct channel_memory *memory,
                                            const struct ring_geometry *geometry, bool overwrite)
{
    return ring_map((char *)memory + CHANNEL_RINGS_OFFSET, geometry, overwrite);
}

static inline struct stack_table channel_stacks(struct channel_memory *memory,
                                                const struct ring_geometry *geometry)
{
    void *const start =
        (char *)memory + CHANNEL_RINGS_OFFSET + channel_aligned(ring_set_size(geometry));

    return (struct stack_table){geometry->stack_capacity ? start : NULL, geometry->stack_capacity};
}

/* Under which the processes of a user other than the tracer's find the buffer that they share. */
static inline key_t channel_key(uint64_t serial, uid_t user)
{
    return (key_t)(hash_pair(serial, user) | 1);
}
