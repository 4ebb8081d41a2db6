#include "session/drain/next_pages.h"

#include "shared/prefault.h"

#include <sched.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    /* With smaller blocks, the writers are at the next before this can be. */
    LEAST_BLOCK_SIZE = 256 << 10,
    /* The drain stores nothing meanwhile. */
    MOST_AT_ONCE = 2 << 20,
};

/* A page goes to the memory node of the thread that makes it, and belongs on its writers'. */
static bool is_on_own_node(uint32_t cpu)
{
    char path[sizeof "/sys/devices/system/cpu/cpu4294967295/node4294967295"];
    unsigned node;

    if (getcpu(NULL, &node) != 0)
        return false;
    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%u/node%u", cpu, node);
    return access(path, F_OK) == 0 || access("/sys/devices/system/node", F_OK) != 0;
}

void next_pages_make(const struct ring_map *map, uint32_t cpu, uint64_t head, uint64_t *made)
{
    const uint64_t block_size = map->geometry.block_size;

    if (block_size < LEAST_BLOCK_SIZE || head >= map->ring_size)
        return;

    /* A writer that came to a page while it was being made would sleep. */
    const uint64_t start = MAX(*made, (head + block_size / 4) & -(uint64_t)RING_DATA_ALIGNMENT);
    const uint64_t wanted = MIN(ring_next_block(map, head) + block_size, map->ring_size);
    const uint64_t end = MIN(wanted, start + MOST_AT_ONCE);

    if (start < end && is_on_own_node(cpu)) {
        prefault_pages(ring_bytes(map, cpu, start), end - start);
        *made = end;
    }
}
