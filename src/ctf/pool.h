/* Memory that is freed all at once. A zeroed pool is empty. */
#pragma once

#include "base/vector.h"

struct pool {
    VECTOR(void *) blocks;
};

/* Takes over a block from malloc, or NULL. */
static inline void *pool_adopt(struct pool *pool, void *block)
{
    return *VECTOR_ADD(&pool->blocks) = block;
}

#define POOL_NEW(pool, type) ((type *)pool_adopt(pool, NEW(type)))

static inline void pool_free(struct pool *pool)
{
    VECTOR_FOR_EACH(block, &pool->blocks)
        free(*block);
    VECTOR_FREE(&pool->blocks);
}

/* For tdestroy, on a tree whose nodes belong to a pool. */
static inline void leave_to_pool(void *node)
{
    (void)node;
}
