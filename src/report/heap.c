/* What each place in the code allocated, and how much of that was never freed. */
#include "report/handlers.h"

/* A block's entry is its site's index, plus one, above its size. */
enum {
    SIZE_BITS = 46
};
#define SIZE_MASK ((UINT64_C(1) << SIZE_BITS) - 1)
_Static_assert(MOST_ACTIVITIES * 2 < 1 << (64 - SIZE_BITS), "a site must fit beside a size");

static uint64_t block_key(const struct thread *thread, uint64_t address)
{
    return address ^ thread->pid * UINT64_C(0x9e3779b97f4a7c15);
}

static void release(struct analysis *analysis, const struct thread *thread, uint64_t address)
{
    uint64_t entry = map_remove(&analysis->blocks, block_key(thread, address));

    if (entry)
        analysis->activities.all.items[(entry >> SIZE_BITS) - 1]->live_bytes -= entry & SIZE_MASK;
}

static void obtain(struct analysis *analysis, const struct thread *thread,
                   const struct meaning *meaning, const struct event *event, uint64_t size)
{
    struct activity *site = calling_site(analysis, thread, meaning, event);
    uint64_t address = integer_field(meaning, event, 0);

    site->count++;
    if (!address || size > SIZE_MASK)
        return;
    site->bytes += size;
    /* The address is in use again, so its last block was freed even if no event says so. */
    release(analysis, thread, address);
    if (analysis->blocks.count == MOST_LIVE_BLOCKS) {
        analysis->blocks_overflowed = true;
        return;
    }
    site->live_bytes += size;
    map_set(&analysis->blocks, block_key(thread, address),
            (uint64_t)(site->index + 1) << SIZE_BITS | size);
}

void on_malloc(struct analysis *analysis, struct thread *thread, const struct meaning *meaning,
               const struct event *event)
{
    obtain(analysis, thread, meaning, event, integer_field(meaning, event, 1));
}

void on_calloc(struct analysis *analysis, struct thread *thread, const struct meaning *meaning,
               const struct event *event)
{
    obtain(analysis, thread, meaning, event,
           integer_field(meaning, event, 1) * integer_field(meaning, event, 2));
}

void on_realloc(struct analysis *analysis, struct thread *thread, const struct meaning *meaning,
                const struct event *event)
{
    bool failed = !integer_field(meaning, event, 0) && integer_field(meaning, event, 1);

    if (!failed)
        release(analysis, thread, integer_field(meaning, event, 2));
    on_malloc(analysis, thread, meaning, event);
}

void on_posix_memalign(struct analysis *analysis, struct thread *thread,
                       const struct meaning *meaning, const struct event *event)
{
    if (integer_field(meaning, event, 2) == 0)
        on_malloc(analysis, thread, meaning, event);
}

void on_free(struct analysis *analysis, struct thread *thread, const struct meaning *meaning,
             const struct event *event)
{
    release(analysis, thread, integer_field(meaning, event, 0));
}
