#include "analysis/heap.h"

#include "analysis/symbols/symbols.h"

/* A block's entry is its site's index, plus one, above its size. */
enum {
    SIZE_BITS = 46
};
#define SIZE_MASK ((UINT64_C(1) << SIZE_BITS) - 1)
_Static_assert(MOST_ACTIVITIES * 2 < 1 << (64 - SIZE_BITS), "a site must fit beside a size");

static uint64_t block_key(const struct traced_thread *thread, uint64_t address)
{
    return address ^ thread->pid * UINT64_C(0x9e3779b97f4a7c15);
}

static bool release(struct analysis *analysis, uint64_t key)
{
    uint64_t entry = map_remove(&analysis->heap->blocks, key);

    if (entry)
        analysis->activities.all.items[(entry >> SIZE_BITS) - 1]->live_bytes -= entry & SIZE_MASK;
    return entry;
}

static void obtain(struct analysis *analysis, const struct traced_thread *thread,
                   const struct class_info *info, const struct ctf_event *event, uint64_t size)
{
    struct heap_usage *heap = analysis->heap;
    uint64_t address = integer_field(info, event, 0), key = block_key(thread, address);
    bool has_block = address && size <= SIZE_MASK;

    /* The address is in use again, so its last block was freed even if no event has said so yet. */
    if (has_block && release(analysis, key) && heap->displacements.count < MOST_LIVE_BLOCKS)
        map_set(&heap->displacements, key, analysis->now);

    if (!analysis->is_selected || analysis->is_before_range ||
        analysis->beginning == BEGINNING_DOUBTFUL)
        return;

    struct activity *site = calling_site(analysis, thread, info, event);
    site->count++;
    if (!has_block)
        return;
    site->bytes += size;
    if (heap->blocks.count == MOST_LIVE_BLOCKS) {
        heap->overflowed = true;
        return;
    }
    site->live_bytes += size;
    map_set(&heap->blocks, key, (uint64_t)(site->index + 1) << SIZE_BITS | size);
}

/*
 * realloc() is recorded after it has released the old block, so another thread's event for a new
 * block at that address may come first. The old one has then been displaced since the thread's last
 * event, and what lies there now is not the thread's to release.
 */
static void release_reallocated(struct analysis *analysis, const struct traced_thread *thread,
                                uint64_t address)
{
    uint64_t key = block_key(thread, address);
    int64_t displaced = (int64_t)map_get(&analysis->heap->displacements, key);

    if (displaced && displaced > thread->last_seen)
        map_remove(&analysis->heap->displacements, key);
    else
        release(analysis, key);
}

static void on_malloc(struct analysis *analysis, struct traced_thread *thread,
                      const struct class_info *info, const struct ctf_event *event)
{
    obtain(analysis, thread, info, event, integer_field(info, event, 1));
}

static void on_calloc(struct analysis *analysis, struct traced_thread *thread,
                      const struct class_info *info, const struct ctf_event *event)
{
    obtain(analysis, thread, info, event,
           integer_field(info, event, 1) * integer_field(info, event, 2));
}

static void on_realloc(struct analysis *analysis, struct traced_thread *thread,
                       const struct class_info *info, const struct ctf_event *event)
{
    bool failed = !integer_field(info, event, 0) && integer_field(info, event, 1);

    if (!failed)
        release_reallocated(analysis, thread, integer_field(info, event, 2));
    on_malloc(analysis, thread, info, event);
}

static void on_posix_memalign(struct analysis *analysis, struct traced_thread *thread,
                              const struct class_info *info, const struct ctf_event *event)
{
    if (integer_field(info, event, 2) == 0)
        on_malloc(analysis, thread, info, event);
}

static void on_free(struct analysis *analysis, struct traced_thread *thread,
                    const struct class_info *info, const struct ctf_event *event)
{
    release(analysis, block_key(thread, integer_field(info, event, 0)));
}

const struct known_event heap_events[] = {
    {HEAP_PROVIDER ":malloc", on_malloc, .fields = {"ptr", "size"}},
    {HEAP_PROVIDER ":memalign", on_malloc, .fields = {"ptr", "size"}},
    {HEAP_PROVIDER ":calloc", on_calloc, .fields = {"ptr", "size", "nmemb"}},
    {HEAP_PROVIDER ":realloc", on_realloc, .fields = {"ptr", "size", "in_ptr"}},
    {HEAP_PROVIDER ":posix_memalign", on_posix_memalign, .fields = {"out_ptr", "size", "result"}},
    {HEAP_PROVIDER ":free", on_free, .fields = {"ptr"}},
    {0},
};

/* The loader prefers an executable's own functions to a preloaded library's. */
void heap_caveats(const struct analysis *analysis, string_vector *caveats)
{
    const struct modules *modules = &analysis->activities.modules;
    bool has_wrapper = false;

    VECTOR_FOR_EACH(module, &modules->all)
        has_wrapper |= strstr((*module)->path, "/liblttng-ust-libc-wrapper.") != NULL;
    VECTOR_FOR_EACH(each, &modules->all) {
        struct module *module = *each;

        if (!has_wrapper || strstr(basename(module->path), ".so"))
            continue;
        error_free(symbols_look_up(modules, module));
        VECTOR_FOR_EACH(symbol, &module->table.symbols) {
            if (symbol->size && strcmp(symbol->name, "malloc") == 0)
                *VECTOR_ADD(caveats) = format_string(
                    "%s defines malloc() itself, so its allocations are not seen. Link its "
                    "allocator as a shared library.",
                    module->path);
        }
    }
}

void heap_usage_free(struct heap_usage *heap)
{
    map_free(&heap->blocks);
    map_free(&heap->displacements);
    free(heap);
}
