/*
 * A damaged stack can point anywhere, so the kernel is asked about each page before it is read.
 * What is remembered is not that a page could be read, which ends when a thread or a coroutine
 * does, but that a sound stack led from one page to another. That holds while the first is in use.
 */
#include "probe/own_stack.h"

#include "probe/loaded_code.h"
#include "probe/syscall_ban.h"

#include <pthread.h>
#include <sys/auxv.h>

enum {
    PAGE = 4096,
    SOUND_MOVES = 4096,
    MOST_UNPROVEN_MOVES = 8,
    USUAL_STACK_SIZE = 8 << 20,
};

struct own_walk {
    struct unwinder unwinder;
    const struct unwind_cursor *origin; /* or NULL */
    uint64_t stack_pointer;
    const void *caller;
    bool (*visit)(void *, uintptr_t);
    void *argument;
    size_t move_count;
    uint64_t moves[MOST_UNPROVEN_MOVES]; /* sound if the walk gets to the stack's end */
};

static uint64_t sound_moves[SOUND_MOVES];

static struct {
    uintptr_t first;
    size_t size; /* of them all; set last */
    unsigned shift;
    const uintptr_t *true_addresses;
} points;

void sillage_private_note_return_points(uintptr_t first, size_t count, size_t size,
                                        const uintptr_t *true_addresses)
{
    points.first = first;
    points.shift = __builtin_ctzl(size);
    points.true_addresses = true_addresses;
    STORE(&points.size, count * size, RELEASE);
}

static uint64_t true_return(struct unwinder *unwinder, uint64_t point)
{
    (void)unwinder;
    return LOAD(&points.true_addresses[(point - points.first) >> points.shift], RELAXED);
}

static uint64_t *place_of_move(uint64_t move)
{
    return &sound_moves[move / (UINT64_MAX / SOUND_MOVES + 1)];
}

/*
 * For a process that may make no system call. The first thread's stack ends with the program's
 * name, and any other's with the thread's descriptor.
 */
static bool is_below_stack_end(uint64_t stack_pointer, uint64_t address)
{
    const uint64_t end = context_thread_id() == syscall_ban.identity.vpid
                             ? getauxval(AT_EXECFN)
                             : (uintptr_t)pthread_self();

    return end - stack_pointer < USUAL_STACK_SIZE && address - stack_pointer < end - stack_pointer;
}

static __attribute__((noinline)) bool try_move(struct own_walk *walk, uint64_t move,
                                               uint64_t address, bool is_next_page)
{
    if (!own_memory_read(&(char){0}, address, 1))
        return LOAD(&system_calls_forbidden, ACQUIRE) && !walk->unwinder.window.is_guessing &&
               is_below_stack_end(walk->stack_pointer, address);
    if (is_next_page && !walk->unwinder.window.is_guessing)
        STORE(place_of_move(move), move, RELAXED);
    else if (walk->move_count < MOST_UNPROVEN_MOVES)
        walk->moves[walk->move_count++] = move;
    return true;
}

static bool move_window(struct stack_window *window, uint64_t address)
{
    const uint64_t end = window->start + window->size, page = address / PAGE * PAGE;
    const uint64_t move =
        (end * UINT64_C(0x9e3779b97f4a7c15) + page) * UINT64_C(0xd6e8feb86659fd93);

    if (LOAD(place_of_move(move), RELAXED) != move &&
        !try_move((struct own_walk *)window, move, address, page == end))
        return false;
    if (page != end) {
        window->start = page;
        window->bytes = (const void *)(uintptr_t)page;
    }
    window->size = page + PAGE - window->start;
    return true;
}

static const struct code_mapping *locate(struct unwinder *unwinder, uint64_t address)
{
    (void)unwinder;
    return loaded_code_locate(address);
}

static inline __attribute__((always_inline)) size_t
walk_stack(struct own_walk *walk, bool (*is_first)(struct unwinder *, uint64_t),
           struct stack_frame *frames, size_t most, bool *is_cut)
{
    struct unwind_cursor cursor;

    if (walk->origin)
        unwind_cursor_copy(&cursor, walk->origin);
    else
        unwind_cursor_here(&cursor);
    walk->stack_pointer = cursor.registers[REGISTER_STACK];
    walk->move_count = 0;

    const uint64_t page = walk->stack_pointer / PAGE * PAGE;
    const size_t points_size = LOAD(&points.size, ACQUIRE);
    walk->unwinder = (struct unwinder){
        .window = {page, PAGE, (const void *)(uintptr_t)page, .move = move_window},
        .cache = loaded_code_cache(),
        .locate = locate,
        .is_first = is_first,
        .points_start = points_size ? points.first : 0,
        .points_size = points_size,
        .true_return = true_return,
    };

    const size_t count = unwind(&walk->unwinder, &cursor, frames, most, is_cut);
    if (!*is_cut || (count == most && !walk->unwinder.is_first)) {
        for (size_t at = 0; at < walk->move_count; at++)
            STORE(place_of_move(walk->moves[at]), walk->moves[at], RELAXED);
    }
    return count;
}

static bool is_caller(struct unwinder *unwinder, uint64_t pc)
{
    return pc == (uintptr_t)((struct own_walk *)unwinder)->caller;
}

/* Not inline, so that only events with stacks need room for the frames. */
__attribute__((noinline)) uint64_t own_stack_record(const struct stack_table *table,
                                                    const void *caller,
                                                    const struct unwind_cursor *origin)
{
    struct stack_frame frames[STACK_MOST_FRAMES];
    struct own_walk walk;

    if (!table->memory || !loaded_code_start())
        return STACK_NONE;

    struct found_stack stack = {loaded_code_files(), .frames = frames};
    walk.origin = origin;
    walk.caller = caller;
    stack.count = walk_stack(&walk, is_caller, frames, STACK_MOST_FRAMES, &stack.is_cut);
    /* An event of a patched function names a caller that is not on the stack. */
    if (walk.unwinder.is_first)
        stack.count = walk_stack(&walk, NULL, frames, STACK_MOST_FRAMES, &stack.is_cut);
    if (!stack.count && caller) {
        const uint64_t code = (uintptr_t)caller - 1;
        const struct code_mapping *mapping = loaded_code_locate(code);

        frames[stack.count++] = mapping ? (struct stack_frame){mapping->file, code - mapping->base}
                                        : (struct stack_frame){STACK_NO_FILE, 0};
        stack.is_cut = true;
    }
    /* A process that may not read its own list of files would seem to be all generated code. */
    if (stack.count && frames[0].file == STACK_NO_FILE &&
        !loaded_code_locate((uintptr_t)own_stack_record))
        return STACK_NONE;
    return stack_table_add(table, &stack);
}

static bool pleases_visitor(struct unwinder *unwinder, uint64_t pc)
{
    const struct own_walk *walk = (struct own_walk *)unwinder;

    return walk->visit(walk->argument, pc);
}

void sillage_private_visit_callers(const struct unwind_cursor *origin,
                                   bool (*visit)(void *, uintptr_t), void *argument)
{
    struct own_walk walk;

    walk.origin = origin;
    walk.visit = visit;
    walk.argument = argument;
    if (loaded_code_start())
        walk_stack(&walk, pleases_visitor, NULL, 0, &(bool){false});
}
