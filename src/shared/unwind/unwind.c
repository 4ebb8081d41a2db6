#include "shared/unwind/unwind.h"

#define LIKELY(condition) __builtin_expect(!!(condition), 1)

enum {
    WORD = sizeof(uint64_t),
    /* Frames that are left out count too, so that a stack which runs in a circle ends. */
    MOST_STEPS = 4 * STACK_MOST_FRAMES,
    MOST_PASSED_OVER = 160,
    /* Compilers save the other registers within so many bytes of the return address. */
    SAVED_BELOW = 8 * WORD,
    SAVED_ABOVE = REGISTER_RETURN < REGISTER_COUNT ? 14 * WORD : 0,
};

enum unwind_rule_kind {
    RULE_FROM_STACK,
    RULE_FROM_FRAME,
    RULE_NONE, /* no entry covers the instruction */
    RULE_OUTERMOST,
    RULE_SIGNAL,
    RULE_INTRICATE, /* it must be looked up each time */
};

/* A row in one word. A register that is left alone has the distance 0. */
union compact_rule {
    uint64_t word;
    struct {
        uint8_t kind;
        int8_t frame, base; /* in bytes, from the return address to where they are saved */
        uint64_t top : 20;  /* in words, from the return address */
        uint64_t return_address : 20; /* in words, from the register that `kind` names */
    };
};

enum step_result {
    STEP_LOST,
    STEP_AT_OUTERMOST,
    STEP_TAKEN,
    STEP_FROM_SIGNAL,
};

static bool compact_saved(struct recovery saved, int64_t return_address, int8_t *distance)
{
    const int64_t bytes = saved.value - return_address;

    *distance = saved.kind == RECOVER_AT_OFFSET ? (int8_t)bytes : 0;
    return saved.kind == RECOVER_UNCHANGED ||
           (*distance && bytes >= -SAVED_BELOW && bytes <= SAVED_ABOVE);
}

static union compact_rule compact(const struct frame_row *row)
{
    const struct recovery top = row->columns[COLUMN_TOP], pc = row->columns[COLUMN_RETURN];
    const int64_t return_address = (int64_t)top.value + pc.value;
    union compact_rule rule = {
        .kind = top.number == REGISTER_STACK ? RULE_FROM_STACK : RULE_FROM_FRAME,
        .top = -(int64_t)pc.value / WORD,
        .return_address = return_address / WORD,
    };

    if (row->is_signal_frame || pc.kind == RECOVER_UNDEFINED)
        return (union compact_rule){.kind = row->is_signal_frame ? RULE_SIGNAL : RULE_OUTERMOST};

    const bool fits = top.kind == RECOVER_IN_REGISTER &&
                      (top.number == REGISTER_STACK || top.number == REGISTER_FRAME) &&
                      row->columns[COLUMN_STACK].kind == RECOVER_UNCHANGED &&
                      pc.kind == RECOVER_AT_OFFSET &&
                      (REGISTER_RETURN < REGISTER_COUNT || pc.value == -WORD) &&
                      (int64_t)rule.top * -WORD == pc.value &&
                      (int64_t)rule.return_address * WORD == return_address &&
                      compact_saved(row->columns[COLUMN_FRAME], pc.value, &rule.frame) &&
                      compact_saved(row->columns[COLUMN_BASE], pc.value, &rule.base);
    return fits ? rule : (union compact_rule){.kind = RULE_INTRICATE};
}

/* arm64's vDSO has no entry for it: `mov x8, #139` and `svc #0`, which is rt_sigreturn(). */
static bool returns_from_signal(const struct unwind_tables *tables, uint64_t offset)
{
    static const uint8_t code[] = {0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4};
    const uint64_t at = offset - tables->start;

    return REGISTER_RETURN < REGISTER_COUNT && at < tables->size &&
           tables->size - at >= sizeof code && memcmp(tables->bytes + at, code, sizeof code) == 0;
}

static union compact_rule find_rule(const struct unwind_tables *tables, uint64_t offset)
{
    struct frame_row row;

    if (returns_from_signal(tables, offset + 1))
        return (union compact_rule){.kind = RULE_SIGNAL};
    if (frame_row_find(tables, offset, &row))
        return compact(&row);
    /* A coroutine's first function returns to the very start of another, which nothing called. */
    return (union compact_rule){.kind = frame_row_find(tables, offset + 1, &row) ? RULE_OUTERMOST
                                                                                 : RULE_NONE};
}

/* An entry's two words are written apart. The check fails for a pair that was never stored. */
static inline uint64_t check_of(uint64_t key, uint64_t rule)
{
    return ~key + rule * UINT64_C(0xd6e8feb86659fd93);
}

static __attribute__((noinline)) union compact_rule
learn_rule(struct cached_rule *line, const struct code_mapping *mapping, uint64_t offset)
{
    const union compact_rule rule = find_rule(mapping->tables, offset);
    size_t way = 0;

    if (!mapping->cache_key)
        return rule;
    while (way < UNWIND_CACHE_WAYS && __atomic_load_n(&line[way].check, __ATOMIC_RELAXED))
        way++;
    if (way == UNWIND_CACHE_WAYS)
        way = (__atomic_load_n(&line[0].check, __ATOMIC_RELAXED) ^ offset) / 2 % UNWIND_CACHE_WAYS;
    __atomic_store_n(&line[way].rule, rule.word, __ATOMIC_RELAXED);
    __atomic_store_n(&line[way].check, check_of(mapping->cache_key + offset, rule.word),
                     __ATOMIC_RELAXED);
    return rule;
}

static inline union compact_rule rule_at(struct unwind_cache *cache,
                                         const struct code_mapping *mapping, uint64_t offset)
{
    const uint64_t key = mapping->cache_key + offset;
    struct cached_rule *const line = cache->lines[key % UNWIND_CACHE_LINES];

    for (size_t way = 0; way < UNWIND_CACHE_WAYS; way++) {
        const uint64_t rule = __atomic_load_n(&line[way].rule, __ATOMIC_RELAXED);

        if (LIKELY(__atomic_load_n(&line[way].check, __ATOMIC_RELAXED) == check_of(key, rule)))
            return (union compact_rule){rule};
    }
    return learn_rule(line, mapping, offset);
}

/* Linkers give some of their stubs no entry. Other code without one must keep frame pointers. */
static bool step_without_rule(struct unwinder *unwinder, const struct code_mapping *mapping,
                              struct unwind_cursor *cursor)
{
    if (cursor->is_interrupted && mapping && (mapping->tables->index || mapping->tables->frames)) {
        struct unwind_cursor guess = *cursor;

        if (unwind_leaf(&guess, &unwinder->window) && unwinder->locate(unwinder, guess.pc - 1)) {
            *cursor = guess;
            return true;
        }
    }
    return unwind_by_frame_pointer(cursor, &unwinder->window);
}

static __attribute__((noinline)) enum step_result step_slowly(struct unwinder *unwinder,
                                                              const struct code_mapping *mapping,
                                                              enum unwind_rule_kind kind,
                                                              struct unwind_cursor *cursor)
{
    const uint64_t code = cursor->pc - !cursor->is_interrupted;
    struct frame_row row;

    if (kind == RULE_SIGNAL)
        return unwind_signal_frame(cursor, &unwinder->window) ? STEP_FROM_SIGNAL : STEP_LOST;
    if (kind == RULE_NONE) {
        /* Both ABIs end a chain of frame pointers with zero, but it may also be any other number.
         */
        if (!cursor->registers[REGISTER_FRAME] && !cursor->is_interrupted && mapping &&
            !mapping->tables->index && !mapping->tables->frames)
            return STEP_AT_OUTERMOST;
        return step_without_rule(unwinder, mapping, cursor) ? STEP_TAKEN : STEP_LOST;
    }
    return frame_row_find(mapping->tables, code - mapping->base, &row) &&
                   unwind_by_row(mapping->tables, &row, cursor, &unwinder->window)
               ? STEP_TAKEN
               : STEP_LOST;
}

/* The registers that a common frame needs, apart from the cursor so that they stay in registers. */
struct common_frame {
    uint64_t pc, stack, frame, base;
};

static inline uint64_t return_slot(union compact_rule rule, const struct common_frame *at)
{
    return (rule.kind == RULE_FROM_STACK ? at->stack : at->frame) +
           (uint64_t)rule.return_address * WORD;
}

static void log_word(struct unwinder *unwinder, uint64_t address)
{
    struct unwind_log *log = unwinder->log;
    uint64_t value;

    if (log->count < log->capacity && window_read(&unwinder->window, address, &value))
        log->words[log->count++] = (struct logged_word){address, value};
    else
        log->is_incomplete = true;
}

/* Most code keeps other things in the frame register, so it is logged only where it is used. */
static __attribute__((noinline)) void log_step(struct unwinder *unwinder, union compact_rule rule,
                                               struct common_frame at)
{
    struct unwind_log *log = unwinder->log;
    const uint64_t slot = return_slot(rule, &at);

    if (rule.kind > RULE_FROM_FRAME) {
        log->is_incomplete |= rule.kind != RULE_OUTERMOST;
        return;
    }
    if (rule.kind == RULE_FROM_FRAME && log->frame_slot)
        log_word(unwinder, log->frame_slot);
    log->used_frame_register |= rule.kind == RULE_FROM_FRAME && !log->frame_slot;
    log_word(unwinder, slot);
    if (rule.frame)
        log->frame_slot = slot + rule.frame;
}

static inline __attribute__((always_inline)) bool
step_by_rule(struct stack_window *window, union compact_rule rule, struct common_frame *at)
{
    const uint64_t slot = return_slot(rule, at);
    const uint64_t top = slot + (uint64_t)rule.top * WORD;

    if (!LIKELY(top > at->stack) || !LIKELY(window_read(window, slot, &at->pc)))
        return false;
    /* A slot that can't be read is of a register that has been popped. */
    if (rule.frame)
        window_read(window, slot + rule.frame, &at->frame);
    if (rule.base)
        window_read(window, slot + rule.base, &at->base);
    at->pc = unwind_plain_address(at->pc);
    at->stack = top;
    return true;
}

static inline __attribute__((no_sanitize_address)) uint64_t word_at(uintptr_t place)
{
    typedef uint64_t __attribute__((may_alias, aligned(1))) any_word;

    return *(const any_word *)place;
}

/*
 * Most of a walk is spent here, on frames that follow each other in one file, have ordinary rules
 * in the cache, and lie well inside the window. Stops before any other, and gives the next frame.
 */
static __attribute__((noinline, no_sanitize_address)) struct stack_frame *
take_run(const struct unwinder *unwinder, const struct code_mapping *mapping,
         struct common_frame *from, struct stack_frame *next, const struct stack_frame *end)
{
    const struct stack_window *window = &unwinder->window;
    const uint64_t lowest = window->start + SAVED_BELOW;
    const uint64_t span = window->size - SAVED_BELOW - SAVED_ABOVE - WORD;
    const uintptr_t shift = (uintptr_t)window->bytes - window->start;
    const struct unwind_cache *const cache = unwinder->cache;
    const struct code_mapping in = *mapping;
    struct common_frame at = *from;

    for (uint64_t offset;
         span < window->size && next != end && (offset = at.pc - 1 - in.base) < in.size;) {
        const uint64_t key = in.cache_key + offset;
        const struct cached_rule *cached = cache->lines[key % UNWIND_CACHE_LINES];
        const union compact_rule rule = {__atomic_load_n(&cached->rule, __ATOMIC_RELAXED)};
        const uint64_t slot = return_slot(rule, &at);

        if (!LIKELY(__atomic_load_n(&cached->check, __ATOMIC_RELAXED) == check_of(key, rule.word) &&
                    rule.kind <= RULE_FROM_FRAME && slot - lowest <= span && slot >= at.stack))
            break;

        /* With no branch, as the processor could not foresee which functions save them. */
        const uint64_t frame = word_at(shift + slot + rule.frame);
        const uint64_t base = word_at(shift + slot + rule.base);
        at.frame = __builtin_expect_with_probability(rule.frame != 0, true, 0.5) ? frame : at.frame;
        at.base = __builtin_expect_with_probability(rule.base != 0, true, 0.5) ? base : at.base;
        at.pc = unwind_plain_address(word_at(shift + slot));
        at.stack = slot + (REGISTER_RETURN < REGISTER_COUNT ? (uint64_t)rule.top * WORD : WORD);
        *next++ = (struct stack_frame){in.file, offset};
    }
    *from = at;
    return next;
}

static inline struct common_frame common_frame_of(const struct unwind_cursor *cursor)
{
    return (struct common_frame){cursor->pc, cursor->registers[REGISTER_STACK],
                                 cursor->registers[REGISTER_FRAME],
                                 cursor->registers[REGISTER_BASE]};
}

static inline void update_cursor(struct unwind_cursor *cursor, const struct common_frame *at,
                                 bool is_interrupted)
{
    cursor->pc = at->pc;
    cursor->is_interrupted = is_interrupted;
    cursor->registers[REGISTER_STACK] = at->stack;
    cursor->registers[REGISTER_FRAME] = at->frame;
    cursor->registers[REGISTER_BASE] = at->base;
}

/* A stack goes to and fro between two files more often than on to a third. */
static inline void find_mapping(struct unwinder *unwinder, uint64_t code,
                                const struct code_mapping *latest[2])
{
    const struct code_mapping *const last = latest[0], *const earlier = latest[1];

    if (last && code - last->base < last->size)
        return;
    latest[1] = last;
    latest[0] = earlier && code - earlier->base < earlier->size ? earlier
                                                                : unwinder->locate(unwinder, code);
}

__attribute__((no_sanitize_address)) size_t unwind(struct unwinder *unwinder,
                                                   struct unwind_cursor *cursor,
                                                   struct stack_frame *frames, size_t most,
                                                   bool *is_cut)
{
    struct common_frame at = common_frame_of(cursor);
    bool is_interrupted = cursor->is_interrupted;
    const struct code_mapping *mappings[2] = {NULL};
    enum step_result result = STEP_TAKEN;
    size_t count = 0;

    for (unsigned steps = 0;
         UNWIND_IS_SUPPORTED && result >= STEP_TAKEN && at.pc && steps < MOST_STEPS; steps++) {
        /* A return address may already belong to the next function, or to the next line. */
        const uint64_t code = at.pc - !is_interrupted;

        if (unwinder->is_first && unwinder->is_first(unwinder, at.pc))
            unwinder->is_first = NULL;

        const bool is_kept = !unwinder->is_first;
        if (is_kept ? count == most : steps == MOST_PASSED_OVER)
            break;
        if (at.pc - unwinder->points_start < unwinder->points_size && !is_interrupted) {
            at.pc = unwinder->true_return(unwinder, at.pc);
            continue;
        }
        find_mapping(unwinder, code, mappings);

        const struct code_mapping *const mapping = mappings[0];
        const uint64_t offset = mapping ? code - mapping->base : 0;
        const union compact_rule rule = mapping ? rule_at(unwinder->cache, mapping, offset)
                                                : (union compact_rule){.kind = RULE_NONE};
        const bool is_shown =
            is_kept &&
            (mapping ? !mapping->is_hidden : !count || frames[count - 1].file != STACK_NO_FILE);

        if (unwinder->log)
            log_step(unwinder, rule, at);
        if (LIKELY(rule.kind <= RULE_FROM_FRAME)) {
            result = step_by_rule(&unwinder->window, rule, &at) ? STEP_TAKEN : STEP_LOST;
            is_interrupted = false;
        } else if (rule.kind == RULE_OUTERMOST) {
            result = STEP_AT_OUTERMOST;
        } else {
            update_cursor(cursor, &at, is_interrupted);
            result = step_slowly(unwinder, mapping, rule.kind, cursor);
            at = common_frame_of(cursor);
            is_interrupted = cursor->is_interrupted;
        }
        if (!is_shown || result == STEP_FROM_SIGNAL)
            continue;
        frames[count++] = (struct stack_frame){mapping ? mapping->file : STACK_NO_FILE, offset};
        if (result == STEP_TAKEN && mapping && at.pc - mapping->base < mapping->size &&
            !unwinder->log)
            count = take_run(unwinder, mapping, &at, frames + count, frames + most) - frames;
    }
    *is_cut = result == STEP_LOST || (result != STEP_AT_OUTERMOST && at.pc);
    return count;
}
