#include "sources/sample/walk.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

enum {
    SMALLEST_PAGE = 4096,
    MOST_GENERATED_FILES = 4,
};

struct mapped_range *walk_range_at(const struct stack_walk *walk, uint64_t address)
{
    static const struct unwind_tables none;
    const struct sampled_process *process = walk->task->process;
    struct mapped_range *range = process_code_at(process, address);

    if (!range)
        return NULL;

    const struct code_image *image = range->image;
    const uint64_t base = image ? range->mapping.base : range->begin;
    range->mapping = (struct code_mapping){
        .base = base,
        .size = range->end - base,
        .file = range - process->code.items,
        .cache_key = image ? image->identity : 0,
        .tables = image ? &image->file.tables : &none,
    };
    return range;
}

static const struct code_mapping *locate(struct unwinder *unwinder, uint64_t address)
{
    const struct mapped_range *range = walk_range_at((struct stack_walk *)unwinder, address);

    return range ? &range->mapping : NULL;
}

uint64_t walk_true_address(struct unwinder *unwinder, uint64_t address)
{
    const struct stack_walk *walk = (struct stack_walk *)unwinder;
    const uint64_t index = (address - walk->points.first) / RETURN_POINT_SIZE;

    if (walk->points.first && index < RETURN_POINT_COUNT)
        process_read(walk->task->tid, (uintptr_t)walk->points.true_addresses + index * WORD,
                     &address, sizeof address);
    return address;
}

/*
 * The kernel's copy ends at the first page that is not in memory, as in a large buffer that was
 * never filled. Reading such a page maps the shared page of zeros there, so later copies are whole.
 * arm64 copies in blocks, so the hole may begin a little above the address that is missing.
 */
static bool fill_holes(struct stack_window *window, uint64_t address)
{
    const struct stack_walk *walk = walk_of(window);
    char byte;

    for (uint64_t at = window->start + window->size; address - window->start < LARGEST_STACK_COPY &&
                                                     at <= address + SMALLEST_PAGE &&
                                                     process_read(walk->task->tid, at, &byte, 1);)
        at += SMALLEST_PAGE - at % SMALLEST_PAGE;
    return false;
}

void walk_add_frame(struct stack_walk *walk, const struct mapped_range *range, uint64_t code)
{
    if (walk->count < STACK_MOST_FRAMES)
        walk->frames[walk->count++] =
            (struct stack_frame){range->mapping.file, code - range->mapping.base};
}

/* arm64 keeps the return address at the bottom of a frame, and x86-64 above it. */
bool walk_go(struct stack_walk *walk, struct unwind_cursor *cursor)
{
    uint64_t *const registers = cursor->registers;
    struct go_function function;

    for (const struct mapped_range *range; walk->count < STACK_MOST_FRAMES;) {
        const uint64_t code = code_of(cursor);

        range = walk_range_at(walk, code);
        if (!range || !range->image ||
            !go_function_find(&range->image->file.go, code - range->mapping.base, &function))
            return true;
        walk_add_frame(walk, range, code);

        const int64_t size =
            go_frame_size(&range->image->file.go, &function, code - range->mapping.base);
        const uint64_t stack = registers[REGISTER_STACK], top = stack + size;
        /* What the runtime does on a thread's own stack is not any goroutine's work. */
        walk->is_cut = !function.is_outermost && !function.switches_stack;
        if (!walk->is_cut || size < 0)
            return false;
        if (HAS_LINK_REGISTER && !size) {
            if (!unwind_leaf(cursor, &walk->unwinder.window))
                return false;
            continue;
        }
        if (!window_read(&walk->unwinder.window, HAS_LINK_REGISTER ? stack : top, &cursor->pc))
            return false;
        cursor->is_interrupted = false;
        registers[REGISTER_STACK] = HAS_LINK_REGISTER ? top : top + WORD;
    }
    return false;
}

void walk_on(struct stack_walk *walk, struct unwind_cursor cursor)
{
    if (!walk_go(walk, &cursor))
        return;

    const size_t first = walk->count;
    walk->count += unwind(&walk->unwinder, &cursor, walk->frames + first, STACK_MOST_FRAMES - first,
                          &walk->is_cut);
    /* Every frame is in some range, so one that is in none is where the walk went astray. */
    for (size_t at = first; at < walk->count; at++) {
        if (walk->frames[at].file == STACK_NO_FILE) {
            walk->count = at;
            walk->is_cut = true;
        }
    }
}

struct generated_file {
    uint32_t upper_half;
    char description[64];
};

/* Those in which a stack has generated code, which a frame's 32 bits reach 4 GiB of. */
struct generated_files {
    struct generated_file all[MOST_GENERATED_FILES];
    size_t count;
};

static const char *describe_generated(struct generated_files *files, uint32_t pid,
                                      uint32_t upper_half)
{
    for (size_t at = 0; at < files->count; at++) {
        if (files->all[at].upper_half == upper_half)
            return files->all[at].description;
    }
    if (files->count == MOST_GENERATED_FILES)
        return NULL;

    struct generated_file *file = &files->all[files->count++];
    file->upper_half = upper_half;
    snprintf(file->description, sizeof file->description,
             " " GENERATED_CODE_PREFIX "%" PRIu32 GENERATED_CODE_MARK "%" PRIx32, pid, upper_half);
    return file->description;
}

uint64_t walk_number(const struct stack_walker *walker, struct stack_walk *walk, bool merges_calls)
{
    const struct sampled_process *process = walk->task->process;
    struct stack_file files[STACK_MOST_FRAMES];
    struct generated_files generated = {0};

    for (size_t at = 0; at < walk->count; at++) {
        struct stack_frame *frame = &walk->frames[at];
        const struct mapped_range *range = &process->code.items[frame->file];

        frame->file = at;
        if (range->image) {
            files[at] = range->image->name;
            if (at && merges_calls)
                frame->offset = code_image_function(range->image, frame->offset);
            continue;
        }

        const uint64_t address = range->begin + frame->offset;
        const char *description = describe_generated(&generated, process->pid, address >> 32);
        if (description)
            files[at] = (struct stack_file){stack_file_number(description), description};
        *frame = description ? (struct stack_frame){at, (uint32_t)address}
                             : (struct stack_frame){STACK_NO_FILE, 0};
    }
    return stack_table_add(&walker->table,
                           &(struct found_stack){files, walk->frames, walk->count, walk->is_cut});
}

void walk_begin(struct stack_walk *walk, const struct stack_walker *walker,
                const struct sampled_task *task, struct stack_window window)
{
    const uint64_t points_at = task->process->return_points_at;

    walk->unwinder = (struct unwinder){.window = window, .cache = walker->cache, .locate = locate};
    walk->task = task;
    walk->points = (struct return_points){0};
    walk->count = 0;
    walk->is_cut = true;
    if (points_at)
        process_read(task->tid, points_at, &walk->points, sizeof walk->points);
    walk->unwinder.points_start = walk->points.first;
    walk->unwinder.points_size = walk->points.first ? RETURN_POINT_COUNT * RETURN_POINT_SIZE : 0;
    walk->unwinder.true_return = walk_true_address;
}

uint64_t walk_sample(const struct stack_walker *walker, const struct sampled_task *task,
                     const struct perf_user_state *state, bool merges_calls)
{
    struct stack_walk walk;

    walk_begin(&walk, walker, task, state->stack);
    walk.unwinder.window.move = fill_holes;

    const struct mapped_range *range = walk_range_at(&walk, state->cursor.pc);
    if (range && state->is_native)
        walk_on(&walk, state->cursor);
    else if (range)
        walk_add_frame(&walk, range, state->cursor.pc);
    return walk_number(walker, &walk, merges_calls);
}
