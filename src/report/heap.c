#include "report/heap.h"

#include "text/units.h"

enum {
    MOST_LIVE_BLOCKS = 1000000
};

struct heap_usage {
    struct map blocks; /* that are allocated, from process and address to site and size */
    bool overflowed;
};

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
    uint64_t entry = map_remove(&analysis->heap->blocks, block_key(thread, address));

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
    if (analysis->heap->blocks.count == MOST_LIVE_BLOCKS) {
        analysis->heap->overflowed = true;
        return;
    }
    site->live_bytes += size;
    map_set(&analysis->heap->blocks, block_key(thread, address),
            (uint64_t)(site->index + 1) << SIZE_BITS | size);
}

static void on_malloc(struct analysis *analysis, struct thread *thread,
                      const struct meaning *meaning, const struct event *event)
{
    obtain(analysis, thread, meaning, event, integer_field(meaning, event, 1));
}

static void on_calloc(struct analysis *analysis, struct thread *thread,
                      const struct meaning *meaning, const struct event *event)
{
    obtain(analysis, thread, meaning, event,
           integer_field(meaning, event, 1) * integer_field(meaning, event, 2));
}

static void on_realloc(struct analysis *analysis, struct thread *thread,
                       const struct meaning *meaning, const struct event *event)
{
    bool failed = !integer_field(meaning, event, 0) && integer_field(meaning, event, 1);

    if (!failed)
        release(analysis, thread, integer_field(meaning, event, 2));
    on_malloc(analysis, thread, meaning, event);
}

static void on_posix_memalign(struct analysis *analysis, struct thread *thread,
                              const struct meaning *meaning, const struct event *event)
{
    if (integer_field(meaning, event, 2) == 0)
        on_malloc(analysis, thread, meaning, event);
}

static void on_free(struct analysis *analysis, struct thread *thread, const struct meaning *meaning,
                    const struct event *event)
{
    release(analysis, thread, integer_field(meaning, event, 0));
}

const struct known_event heap_events[] = {
    {"lttng_ust_libc:malloc", on_malloc, {"ptr", "size"}},
    {"lttng_ust_libc:memalign", on_malloc, {"ptr", "size"}},
    {"lttng_ust_libc:calloc", on_calloc, {"ptr", "size", "nmemb"}},
    {"lttng_ust_libc:realloc", on_realloc, {"ptr", "size", "in_ptr"}},
    {"lttng_ust_libc:posix_memalign", on_posix_memalign, {"out_ptr", "size", "result"}},
    {"lttng_ust_libc:free", on_free, {"ptr"}},
    {0},
};

static void add_site(struct analysis *analysis, struct table *table, const struct activity *site)
{
    (void)analysis;
    ADD_ROW(table, NUMBER(site->bytes), NUMBER(site->count), NUMBER(site->live_bytes),
            TEXT(site->name), TEXT(site->source));
}

const struct table_layout heap_tables[] = {
    {"allocations",
     "Allocation sites",
     {{"bytes", "Allocated", COLUMN_SIZE},
      {"calls", "Calls", COLUMN_COUNT},
      {"unfreed", "Not freed", COLUMN_SIZE},
      {"name", "Function", COLUMN_TEXT},
      {"source", "Source", COLUMN_TEXT}},
     ACTIVITY_SITE,
     .add_activity = add_site},
    {0},
};

void heap_caveats(const struct analysis *analysis, string_vector *caveats)
{
    if (analysis->heap->overflowed)
        *VECTOR_ADD(caveats) = format_string(
            "Only %s blocks are followed at once, so more may be unfreed than is shown.",
            show_count(MOST_LIVE_BLOCKS).text);
}

struct heap_usage *heap_usage_new(void)
{
    return NEW(struct heap_usage);
}

void heap_usage_free(struct heap_usage *heap)
{
    map_free(&heap->blocks);
    free(heap);
}
