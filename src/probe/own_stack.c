/*
 * A damaged stack can point anywhere, so the kernel is asked about each page before it is read.
 * What is remembered is not that a page could be read, which ends when a thread or a coroutine
 * does, but that a sound stack led from one page to another. That holds while the first is in use.
 */
#include "probe/own_stack.h"

#include "probe/loaded_code.h"
#include "probe/stack_memo.h"
#include "probe/syscall_ban.h"
#include "shared/prefault.h"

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
    const struct unwind_cursor *origin;
    struct memorized_stack *draft; /* if the walk has a log */
    const void *caller;
    bool (*visit)(void *, uintptr_t);
    void *argument;
    size_t move_count;
    uint64_t moves[MOST_UNPROVEN_MOVES]; /* sound if the walk gets to the stack's end */
};

/* Mapped when it is first needed, so that a process which takes no stacks never locks it. */
static struct {
    struct unwind_cache rules;
    struct stack_memo memo;
    uint64_t sound_moves[SOUND_MOVES];
} * learnt;

static inline bool start(void)
{
    return LOAD(&learnt, ACQUIRE) ||
           (loaded_code_start() && own_memory_map((void **)&learnt, sizeof *learnt));
}

void own_stack_prepare(bool prefaults)
{
    loaded_code_prepare(prefaults);
    if (start() && prefaults)
        prefault_pages(learnt, sizeof *learnt);
}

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
    return &learnt->sound_moves[move / (UINT64_MAX / SOUND_MOVES + 1)];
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
               is_below_stack_end(walk->origin->registers[REGISTER_STACK], address);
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
    const struct code_mapping *mapping = loaded_code_locate(address);

    if (unwinder->log)
        stack_memo_note_file(((struct own_walk *)unwinder)->draft, unwinder->log, mapping);
    return mapping;
}

static inline __attribute__((always_inline)) void
begin_walk(struct own_walk *walk, const struct unwind_cursor *origin,
           bool (*is_first)(struct unwinder *, uint64_t))
{
    const uint64_t page = origin->registers[REGISTER_STACK] / PAGE * PAGE;
    const size_t points_size = LOAD(&points.size, ACQUIRE);

    walk->origin = origin;
    walk->move_count = 0;
    walk->unwinder = (struct unwinder){
        .window = {page, PAGE, (const void *)(uintptr_t)page, .move = move_window},
        .cache = &learnt->rules,
        .locate = locate,
        .is_first = is_first,
        .points_start = points_size ? points.first : 0,
        .points_size = points_size,
        .true_return = true_return,
    };
}

/* True if the walk ended for a good reason. */
static inline __attribute__((always_inline)) bool walk_stack(struct own_walk *walk,
                                                             struct stack_frame *frames,
                                                             size_t most, struct found_stack *stack)
{
    struct unwind_cursor cursor;

    unwind_cursor_copy(&cursor, walk->origin);
    stack->count = unwind(&walk->unwinder, &cursor, frames, most, &stack->is_cut);
    if (stack->is_cut && (stack->count < most || walk->unwinder.is_first))
        return false;
    for (size_t at = 0; at < walk->move_count; at++)
        STORE(place_of_move(walk->moves[at]), walk->moves[at], RELAXED);
    return true;
}

static bool is_caller(struct unwinder *unwinder, uint64_t pc)
{
    return pc == (uintptr_t)((struct own_walk *)unwinder)->caller;
}

/* With a draft, also fills in its log. */
static bool find_frames(const struct unwind_cursor *origin, const void *caller,
                        struct stack_frame *frames, struct found_stack *stack,
                        struct memorized_stack *draft, struct unwind_log *log)
{
    struct own_walk walk;

    walk.caller = caller;
    walk.draft = draft;
    for (bool seeks_caller = true;; seeks_caller = false) {
        begin_walk(&walk, origin, seeks_caller ? is_caller : NULL);
        walk.unwinder.log = log;

        const bool is_sound = walk_stack(&walk, frames, STACK_MOST_FRAMES, stack);
        /* An event of a patched function names a caller that is not on the stack. */
        if (!walk.unwinder.is_first)
            return is_sound;
        if (log)
            log->frame_slot = 0;
    }
}

/* Not inline, so that only a stack which is not remembered needs room for the frames. */
static __attribute__((noinline)) uint64_t walk_and_add(const struct stack_table *table,
                                                       const struct unwind_cursor *origin,
                                                       const void *caller, bool may_memorize)
{
    struct stack_frame frames[STACK_MOST_FRAMES];
    struct found_stack stack = {loaded_code_files(), .frames = frames};

    may_memorize &= find_frames(origin, caller, frames, &stack, NULL, NULL);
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

    const uint64_t number = stack_table_add(table, &stack);
    struct unwind_log log;
    struct memorized_stack *draft =
        may_memorize ? stack_memo_begin(&learnt->memo, origin, caller, number, &log) : NULL;
    if (draft) {
        const bool is_sound = find_frames(origin, caller, frames, &stack, draft, &log);

        /* The number is another if the table had no room for the whole stack. */
        log.is_incomplete |= !is_sound || stack_whole_number(&stack) != number;
        stack_memo_finish(&learnt->memo, draft, &log);
    }
    return number;
}

uint64_t own_stack_record(const struct stack_table *table, const void *caller,
                          const struct unwind_cursor *origin)
{
    struct unwind_cursor here;

    if (!table->memory || !start())
        return STACK_NONE;
    if (!origin) {
        unwind_cursor_here(&here);
        origin = &here;
    }

    const uint64_t number = stack_memo_recall(&learnt->memo, origin, caller);
    return number && stack_table_has(table, number) ? number
                                                    : walk_and_add(table, origin, caller, !number);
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

    if (!start())
        return;
    begin_walk(&walk, origin, pleases_visitor);
    walk.visit = visit;
    walk.argument = argument;
    walk_stack(&walk, NULL, 0, &(struct found_stack){0});
}
