#include "session/engine/disposal.h"

#include "session/drain/drain.h"

#include <sys/mman.h>

void spent_memory_drop_pages(const struct spent_memory *spent)
{
    const struct ring_geometry *geometry = &spent->rings.geometry;

    STORE(&spent->rings.set->closed, RING_SET_DISCARDED, SEQ_CST);
    madvise(spent->rings.data, ring_count(geometry) * spent->rings.ring_size, MADV_REMOVE);
    if (geometry->map_capacity)
        madvise((char *)spent->memory + channel_map_offset(geometry), channel_map_size(geometry),
                MADV_REMOVE);
    if (spent->stacks.memory)
        madvise(spent->stacks.memory, stack_table_size(spent->stacks.capacity), MADV_REMOVE);
}

static void *dispose(void *argument)
{
    struct memory_disposal *disposal = argument;

    VECTOR_FOR_EACH(spent, &disposal->segments) {
        spent_memory_drop_pages(spent);
        shmdt(spent->memory);
    }
    VECTOR_FREE(&disposal->segments);
    return NULL;
}

void disposal_begin(struct memory_disposal *disposal)
{
    disposal->has_thread =
        disposal->segments.count && start_quiet_thread(&disposal->thread, dispose, disposal) == 0;
    if (!disposal->has_thread)
        dispose(disposal);
}

void disposal_await(struct memory_disposal *disposal)
{
    if (disposal->has_thread)
        pthread_join(disposal->thread, NULL);
    disposal->has_thread = false;
}
