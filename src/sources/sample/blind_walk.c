#include "sources/sample/blind_walk.h"

#include "sources/sample/machine_code.h"

enum {
    WINDOW_SIZE = 16 << 10,
    /* The registers that a function may save between its frame pointer and its variables. */
    SAVED_REGISTERS_SIZE = 6 * WORD,
    FARTHEST_RECORD = 64 << 10,
};

static bool move_window(struct stack_window *window, uint64_t address)
{
    const uint32_t tid = walk_of(window)->task->tid;

    window->start = address;
    window->size = process_read(tid, address, (void *)window->bytes, WINDOW_SIZE);
    return window->size >= WORD;
}

static bool is_return_address(struct stack_walk *walk, uint64_t word, uint64_t *callee)
{
    const uint64_t address = walk_true_address(&walk->unwinder, unwind_plain_address(word));

    return process_code_at(walk->task->process, address - 1) &&
           code_follows_call(walk->task->tid, address, callee);
}

/* arm64's frames end some way above their record. The caller's own record tells where. */
static void mend_stack_pointer(const struct stack_walk *walk, struct unwind_cursor *cursor)
{
    const struct mapped_range *range = walk_range_at(walk, code_of(cursor));
    struct frame_row row;

    if (HAS_LINK_REGISTER && range &&
        frame_row_find(range->mapping.tables, code_of(cursor) - range->mapping.base, &row) &&
        row.columns[COLUMN_TOP].number == REGISTER_STACK &&
        row.columns[COLUMN_FRAME].kind == RECOVER_AT_OFFSET)
        cursor->registers[REGISTER_STACK] = cursor->registers[REGISTER_FRAME] -
                                            row.columns[COLUMN_FRAME].value -
                                            row.columns[COLUMN_TOP].value;
}

static struct code_span function_at(const struct stack_walk *walk, uint64_t code)
{
    const struct mapped_range *range = walk_range_at(walk, code);
    struct frame_row row;

    if (!range || !frame_row_find(range->mapping.tables, code - range->mapping.base, &row))
        return (struct code_span){0};
    return (struct code_span){range->mapping.base + row.function, row.function_size};
}

/*
 * A frame pointer points at a record of the caller's frame pointer and the return address. The
 * variables below it may hold stale records of earlier calls, which look just as good.
 */
struct record_search {
    struct unwind_cursor cursor;
    struct code_span function; /* at the cursor */
    /* The function is a leaf whose return address is unknown, so the record is its caller's. */
    bool is_leaf;
    uint64_t first; /* where the variables end, as far as is known */
};

/* Whether a record whose call went to `callee` can be the one, wherever it lies. */
static bool is_proven(const struct stack_walk *walk, const struct record_search *search,
                      uint64_t callee)
{
    if (!callee || !search->is_leaf)
        return callee && callee == search->function.start;
    return code_leads_to(walk->task->tid, function_at(walk, callee), search->function.start);
}

static void walk_from_record(struct stack_walk *walk, const struct record_search *search,
                             uint64_t record, uint64_t callee)
{
    struct unwind_cursor cursor = search->cursor;
    const struct mapped_range *range = walk_range_at(walk, callee);

    cursor.registers[REGISTER_FRAME] = record;
    if (search->is_leaf) {
        if (!unwind_by_frame_pointer(&cursor, &walk->unwinder.window))
            return;
        if (range)
            walk_add_frame(walk, range, callee);
        mend_stack_pointer(walk, &cursor);
    }
    walk_on(walk, cursor);
}

/* Walks on from the first record that will do. Gives whether there was one. */
static bool find_record(struct stack_walk *walk, const struct record_search *search, uint64_t reach,
                        bool needs_proof)
{
    uint64_t saved, word, callee;

    for (uint64_t record = search->first;
         record - search->first <= reach && window_read(&walk->unwinder.window, record, &saved) &&
         window_read(&walk->unwinder.window, record + WORD, &word);
         record += WORD) {
        /* Code with no rules is followed by frame pointers alone, so its caller must have one. */
        if ((search->function.start || saved - record < FARTHEST_RECORD) &&
            is_return_address(walk, word, &callee) &&
            (!needs_proof || is_proven(walk, search, callee))) {
            walk_from_record(walk, search, record, callee);
            return true;
        }
    }
    return false;
}

/* The prologue tells where a frame of a fixed size ends. Any other record needs proof. */
static void guess_frame_pointer(struct stack_walk *walk, const struct unwind_cursor *cursor,
                                bool is_leaf)
{
    const uint32_t tid = walk->task->tid;
    struct record_search search = {*cursor, function_at(walk, code_of(cursor)), is_leaf,
                                   cursor->registers[REGISTER_STACK]};
    const bool has_prologue = search.function.start && !is_leaf;

    if (has_prologue)
        search.first += code_least_frame_size(tid, search.function, cursor->pc);
    if (is_leaf)
        walk_add_frame(walk, walk_range_at(walk, code_of(cursor)), code_of(cursor));
    if ((has_prologue && !code_grows_frame(tid, search.function) &&
         find_record(walk, &search, SAVED_REGISTERS_SIZE, false)) ||
        (search.function.start && find_record(walk, &search, FARTHEST_RECORD, true)) ||
        (!has_prologue && find_record(walk, &search, SAVED_REGISTERS_SIZE, false)))
        return;
    if (!is_leaf)
        walk_add_frame(walk, walk_range_at(walk, code_of(cursor)), code_of(cursor));
}

static bool needs_frame_pointer(const struct frame_row *row)
{
    const struct recovery top = row->columns[COLUMN_TOP];

    return top.kind != RECOVER_IN_REGISTER || top.number == REGISTER_FRAME;
}

/* Code with no rules that makes a system call, as clone() does, usually has no frame. */
static bool leave_bare_leaf(struct stack_walk *walk, struct unwind_cursor *cursor)
{
    struct unwind_cursor caller = *cursor;
    uint64_t callee;

    if (!cursor->is_interrupted || !unwind_leaf(&caller, &walk->unwinder.window) ||
        !is_return_address(walk, caller.pc, &callee))
        return false;
    *cursor = caller;
    return true;
}

/*
 * On arm64, a leaf of Go has its return address only in the link register. But its caller's is at
 * the stack pointer, just above the frame pointer of the next frame.
 */
static void leave_go_leaf(struct stack_walk *walk, struct unwind_cursor *cursor)
{
    const struct mapped_range *range = walk_range_at(walk, cursor->pc);
    const struct go_table *table = range && range->image ? &range->image->file.go : NULL;
    const uint64_t stack = cursor->registers[REGISTER_STACK];
    struct go_function function;
    uint64_t pc, frame, callee;

    if (!table || !go_function_find(table, cursor->pc - range->mapping.base, &function) ||
        go_frame_size(table, &function, cursor->pc - range->mapping.base) != 0 ||
        !window_read(&walk->unwinder.window, stack - WORD, &frame) ||
        !window_read(&walk->unwinder.window, stack, &pc) || !is_return_address(walk, pc, &callee))
        return;
    walk_add_frame(walk, range, cursor->pc);
    if (callee - range->begin < range->end - range->begin)
        walk_add_frame(walk, range, callee);
    *cursor = (struct unwind_cursor){.pc = pc, .registers[REGISTER_STACK] = frame + WORD};
}

/* Steps through the frames that need no frame pointer, until one has saved it. */
static void walk_blindly(struct stack_walk *walk, struct unwind_cursor cursor)
{
    struct frame_row row;

    while (walk->count < STACK_MOST_FRAMES) {
        const size_t count = walk->count;

        cursor.pc = walk_true_address(&walk->unwinder, cursor.pc);
        if (!walk_go(walk, &cursor) || walk->count > count)
            return;

        const uint64_t code = code_of(&cursor);
        const struct mapped_range *range = walk_range_at(walk, code);
        if (!range)
            return;

        const bool has_row =
            frame_row_find(range->mapping.tables, code - range->mapping.base, &row);
        const enum recovery_kind return_kind =
            has_row ? row.columns[COLUMN_RETURN].kind : RECOVER_UNCHANGED;
        if (has_row && (row.is_signal_frame || return_kind == RECOVER_UNDEFINED))
            return walk_on(walk, cursor);
        if (HAS_LINK_REGISTER && cursor.is_interrupted && return_kind == RECOVER_UNCHANGED)
            return guess_frame_pointer(walk, &cursor, true);
        if (has_row ? needs_frame_pointer(&row) : !leave_bare_leaf(walk, &cursor))
            return guess_frame_pointer(walk, &cursor, false);
        walk_add_frame(walk, range, code);
        if (has_row && !unwind_by_row(range->mapping.tables, &row, &cursor, &walk->unwinder.window))
            return;
        if (has_row && row.columns[COLUMN_FRAME].kind != RECOVER_UNCHANGED)
            return walk_on(walk, cursor);
    }
}

uint64_t walk_sleeper(const struct stack_walker *walker, const struct sampled_task *task,
                      struct unwind_cursor cursor)
{
    uint64_t words[WINDOW_SIZE / WORD];
    struct stack_walk walk;

    walk_begin(&walk, walker, task, (struct stack_window){.bytes = words, .move = move_window});
    if (HAS_LINK_REGISTER)
        leave_go_leaf(&walk, &cursor);
    walk_blindly(&walk, cursor);
    return walk_number(walker, &walk, false);
}
