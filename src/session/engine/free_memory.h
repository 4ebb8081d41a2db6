/* How much memory buffers can take before the kernel kills something for it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct free_memory {
    uint64_t bytes;         /* UINT64_MAX if nothing tells */
    bool is_cgroup_limited; /* the machine has more than this process's cgroup may use */
};

struct free_memory free_memory_measure(void);
