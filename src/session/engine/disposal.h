/* Gives back the memory of buffers that have ended: at once, or beside the caller's next work. */
#pragma once

#include "base/vector.h"
#include "shared/channel_memory.h"

#include <pthread.h>

struct spent_memory {
    struct channel_memory *memory;
    struct ring_map rings;
    struct stack_table stacks;
};

/* It starts zeroed. */
struct memory_disposal {
    VECTOR(struct spent_memory) segments;
    bool has_thread;
    pthread_t thread;
};

/* A program keeps the memory until its next tracepoint, but need not keep its pages. */
void spent_memory_drop_pages(const struct spent_memory *spent);

/* Drops the pages of its segments and detaches them. None may be added after this. */
void disposal_begin(struct memory_disposal *disposal);
void disposal_await(struct memory_disposal *disposal);
