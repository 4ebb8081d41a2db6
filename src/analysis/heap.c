#include "analysis/heap.h"

#include "analysis/symbols/symbols.h"
#include "base/hash.h"
#include "base/units.h"

#include <sys/param.h>

/* A block's entry is its path's index, plus one, above its size. */
enum {
    SIZE_BITS = 41,
    MOST_INDEXED_PATHS = (1 << (64 - SIZE_BITS)) - 1,
};
#define SIZE_MASK ((UINT64_C(1) << SIZE_BITS) - 1)

static struct process_heap *heap_of(struct analysis *analysis, const struct traced_thread *thread)
{
    struct heap_usage *usage = analysis->heap;

    if (usage->latest && usage->latest->pid == thread->pid)
        return usage->latest;

    struct process_heap *heap = map_get_pointer(&usage->heaps_by_pid, thread->pid);
    if (!heap) {
        heap = NEW(struct process_heap);
        heap->index = usage->heaps.count;
        heap->pid = thread->pid;
        heap->label = format_string("%s %u", *thread->name ? thread->name : "process",
                                    thread->knows_pid ? thread->own_pid : thread->own_tid);
        *VECTOR_ADD(&usage->heaps) = heap;
        map_set_pointer(&usage->heaps_by_pid, thread->pid, heap);
    }
    return usage->latest = heap;
}

void heap_replace(struct analysis *analysis, uint32_t pid)
{
    map_remove(&analysis->heap->heaps_by_pid, pid);
    analysis->heap->latest = NULL;
}

static uint64_t block_key(const struct process_heap *heap, uint64_t address)
{
    return address ^ heap->index * UINT64_C(0x9e3779b97f4a7c15);
}

static void halve_steps(struct process_heap *heap)
{
    uint64_t *const steps = heap->steps.items;

    for (size_t at = 0; at < heap->steps.count; at++)
        steps[at / 2] = at % 2 ? MAX(steps[at / 2], steps[at]) : steps[at];
    heap->steps.count = (heap->steps.count + 1) / 2;
    heap->step_shift++;
}

static void set_live(struct analysis *analysis, struct process_heap *heap, uint64_t live)
{
    if (!heap->steps.count)
        heap->begin = analysis->now;
    heap->end = analysis->now;

    const uint64_t age = (uint64_t)heap->end - heap->begin;
    while (age >> heap->step_shift >= MOST_HEAP_STEPS)
        halve_steps(heap);
    while (heap->steps.count <= age >> heap->step_shift)
        *VECTOR_ADD(&heap->steps) = heap->live;

    uint64_t *const step = &heap->steps.items[heap->steps.count - 1];
    *step = MAX(*step, live);
    heap->live = live;
    if (live > heap->peak) {
        heap->peak = live;
        heap->peak_time = analysis->now;
        heap->peaks++;
    }
    if (analysis->observer && analysis->observer->on_heap)
        analysis->observer->on_heap(analysis->observer->context, heap, analysis->now);
}

/* A path that has not changed since the latest peak holds now what it held then. */
static void catch_up_with_peak(struct heap_path *path)
{
    if (path->peaks != path->heap->peaks) {
        path->peaks = path->heap->peaks;
        path->at_peak = path->live;
    }
}

static void tell_of_block(struct analysis *analysis, struct heap_block *block, bool is_freed)
{
    block->is_freed = is_freed;
    block->freed = is_freed ? analysis->now : 0;
    analysis->observer->on_block(analysis->observer->context, block);
    free(block);
}

static bool release(struct analysis *analysis, uint64_t key)
{
    struct heap_usage *usage = analysis->heap;
    const uint64_t entry = map_remove(&usage->blocks, key), size = entry & SIZE_MASK;

    if (!entry)
        return false;

    struct heap_path *path = &usage->paths.items[(entry >> SIZE_BITS) - 1];
    catch_up_with_peak(path);
    path->live.bytes -= size;
    path->live.blocks--;
    path->site->live_bytes -= size;
    set_live(analysis, path->heap, path->heap->live - size);
    if (usage->details.count)
        tell_of_block(analysis, (void *)(uintptr_t)map_remove(&usage->details, key), true);
    return true;
}

/* NULL past the limit. */
static struct heap_path *path_of(struct analysis *analysis, struct process_heap *heap,
                                 const struct traced_thread *thread, const struct class_info *info,
                                 const struct ctf_event *event)
{
    struct heap_usage *usage = analysis->heap;
    uint64_t stack = event_stack(info, event);
    uint64_t place =
        stack >= STACK_FIRST_NUMBER ? map_get(&usage->paths_by_stack, block_key(heap, stack)) : 0;

    if (place)
        return &usage->paths.items[place - 1];

    struct activity *site =
        site_of_stack(&analysis->activities, stack) ?: calling_site(analysis, thread, info, event);
    if (stack >= STACK_FIRST_NUMBER && usage->paths.count >= MOST_HEAP_PATHS) {
        usage->has_merged_paths = true;
        stack = STACK_NONE;
    }

    const uint64_t key = block_key(heap, stack >= STACK_FIRST_NUMBER ? stack : site->index);
    place = map_get(&usage->paths_by_stack, key);
    if (!place && usage->paths.count < MOST_INDEXED_PATHS) {
        *VECTOR_ADD(&usage->paths) = (struct heap_path){heap, site, .stack = stack};
        map_set(&usage->paths_by_stack, key, place = usage->paths.count);
    }
    return place ? &usage->paths.items[place - 1] : NULL;
}

static void obtain(struct analysis *analysis, const struct traced_thread *thread,
                   const struct class_info *info, const struct ctf_event *event, uint64_t size)
{
    struct heap_usage *usage = analysis->heap;
    struct process_heap *heap = heap_of(analysis, thread);
    const uint64_t address = integer_field(info, event, 0), key = block_key(heap, address);
    const bool has_block = address && size <= SIZE_MASK;

    /* The address is in use again, so its last block was freed even if no event has said so yet. */
    if (has_block && release(analysis, key) && usage->displacements.count < MOST_LIVE_BLOCKS)
        map_set(&usage->displacements, key, analysis->now);

    if (!analysis->is_selected || analysis->is_before_range ||
        analysis->beginning == BEGINNING_DOUBTFUL)
        return;

    struct heap_path *path = path_of(analysis, heap, thread, info, event);
    usage->overflowed |= !path;
    if (!path)
        return;
    path->site->count++;
    path->allocated.blocks++;
    if (!has_block)
        return;
    path->site->bytes += size;
    path->allocated.bytes += size;
    if (usage->blocks.count == MOST_LIVE_BLOCKS) {
        usage->overflowed = true;
        return;
    }
    catch_up_with_peak(path);
    path->live.bytes += size;
    path->live.blocks++;
    path->site->live_bytes += size;
    map_set(&usage->blocks, key, (uint64_t)(path - usage->paths.items + 1) << SIZE_BITS | size);
    set_live(analysis, heap, heap->live + size);
    if (analysis->observer && analysis->observer->on_block) {
        const struct heap_block block = {thread,  path->site, event_stack(info, event),
                                         address, size,       .allocated = analysis->now};

        map_set_pointer(&usage->details, key, copy_bytes(&block, sizeof block));
    }
}

/*
 * realloc() is recorded after it has released the old block, so another thread's event for a new
 * block at that address may come first. The old one has then been displaced since the thread's last
 * event, and what lies there now is not the thread's to release.
 */
static void release_reallocated(struct analysis *analysis, const struct traced_thread *thread,
                                uint64_t address)
{
    uint64_t key = block_key(heap_of(analysis, thread), address);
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
    release(analysis, block_key(heap_of(analysis, thread), integer_field(info, event, 0)));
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

static int compare_blocks(const void *left, const void *right)
{
    const struct heap_block *a = *(struct heap_block *const *)left;
    const struct heap_block *b = *(struct heap_block *const *)right;

    return (a->allocated > b->allocated) - (a->allocated < b->allocated);
}

void heap_finish(struct analysis *analysis)
{
    struct heap_usage *usage = analysis->heap;
    VECTOR(struct heap_block *) unfreed = {0};

    VECTOR_FOR_EACH(path, &usage->paths)
        catch_up_with_peak(path);
    for (size_t at = 0; at < usage->details.capacity; at++) {
        if (usage->details.entries[at].value)
            *VECTOR_ADD(&unfreed) = (void *)(uintptr_t)usage->details.entries[at].value;
    }
    map_free(&usage->details);
    if (unfreed.count)
        qsort(unfreed.items, unfreed.count, sizeof(void *), compare_blocks);
    VECTOR_FOR_EACH(block, &unfreed)
        tell_of_block(analysis, *block, false);
    VECTOR_FREE(&unfreed);
}

const struct process_heap *heap_largest(const struct heap_usage *usage)
{
    const struct process_heap *largest = NULL;

    VECTOR_FOR_EACH(heap, &usage->heaps) {
        if ((*heap)->peak > (largest ? largest->peak : 0))
            largest = *heap;
    }
    return largest;
}

/* The loader prefers an executable's own functions to a preloaded library's. */
static void say_own_allocators(const struct analysis *analysis, string_vector *caveats)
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
            /* The slot through which it calls a library's function has that name too. */
            if (symbol->size && symbol->size != sizeof(uint64_t) &&
                strcmp(symbol->name, "malloc") == 0)
                *VECTOR_ADD(caveats) = format_string(
                    "%s defines malloc() itself, so its allocations are not seen. Link its "
                    "allocator as a shared library.",
                    module->path);
        }
    }
}

void heap_caveats(const struct analysis *analysis, string_vector *caveats)
{
    const struct heap_usage *usage = analysis->heap;

    say_own_allocators(analysis, caveats);
    if (usage->paths.count && analysis->losses)
        *VECTOR_ADD(caveats) = copy_string("A block whose release was lost counts as held.");
    if (usage->paths.count && (analysis->whole_since.count || analysis->range_begin > INT64_MIN))
        *VECTOR_ADD(caveats) = copy_string(
            "The heap's figures leave out blocks that were allocated before these events.");
    if (usage->overflowed)
        *VECTOR_ADD(caveats) =
            format_string("Only %s blocks are followed at once, so more may be held than is shown.",
                          show_count(MOST_LIVE_BLOCKS).text);
    if (usage->has_merged_paths)
        *VECTOR_ADD(caveats) =
            format_string("After the first %s paths that allocate, new ones count by their sites.",
                          show_count(MOST_HEAP_PATHS).text);
}

void heap_usage_free(struct heap_usage *usage)
{
    VECTOR_FOR_EACH(heap, &usage->heaps) {
        VECTOR_FREE(&(*heap)->steps);
        free((*heap)->label);
        free(*heap);
    }
    for (size_t at = 0; at < usage->details.capacity; at++)
        free((void *)(uintptr_t)usage->details.entries[at].value);
    VECTOR_FREE(&usage->heaps);
    VECTOR_FREE(&usage->paths);
    map_free(&usage->heaps_by_pid);
    map_free(&usage->paths_by_stack);
    map_free(&usage->blocks);
    map_free(&usage->details);
    map_free(&usage->displacements);
    free(usage);
}
