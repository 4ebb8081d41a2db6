#include "probe/stack_memo.h"

#include "probe/loaded_code.h"
#include "shared/ring/layout.h"

enum {
    SIGHTINGS_BITS = 4,
    OFTEN = (1 << SIGHTINGS_BITS) - 1,
    /* A frame may need its frame pointer too, and the tracer's own frames count. */
    MOST_LOGGED = 3 * STACK_MOST_FRAMES,
    LARGEST_RECORD = sizeof(struct memorized_stack) + MOST_LOGGED * sizeof(struct logged_word),
};

static inline uint64_t mix(uint64_t stack_pointer, uint64_t other)
{
    return (stack_pointer << 24 ^ other) * UINT64_C(0x9e3779b97f4a7c15);
}

static inline size_t bucket_of(uint64_t stack_pointer, const void *caller)
{
    return mix(stack_pointer, (uintptr_t)caller) / (UINT64_MAX / MEMO_BUCKETS + 1);
}

/* It reads other functions' frames, which a sanitizer has fenced off. */
static inline __attribute__((no_sanitize_address)) bool
is_confirmed(const struct memorized_stack *stack, const struct unwind_cursor *origin,
             const void *caller)
{
    if (stack->stack_pointer != origin->registers[REGISTER_STACK] || stack->caller != caller ||
        stack->pc != origin->pc ||
        (stack->needs_frame_pointer && stack->frame_pointer != origin->registers[REGISTER_FRAME]))
        return false;
    for (const struct logged_word *word = stack->words, *end = word + stack->word_count; word < end;
         word++) {
        if (*(const volatile uint64_t *)(uintptr_t)word->address != word->value)
            return false;
    }
    for (size_t at = 0; at < stack->library_count; at++) {
        if (!loaded_code_still_has(stack->libraries[at]))
            return false;
    }
    return true;
}

__attribute__((no_sanitize_address)) uint64_t stack_memo_recall(const struct stack_memo *memo,
                                                                const struct unwind_cursor *origin,
                                                                const void *caller)
{
    const uint32_t *places = memo->places[bucket_of(origin->registers[REGISTER_STACK], caller)];

    for (uint32_t way = 0, place; way < MEMO_WAYS && (place = LOAD(&places[way], ACQUIRE)); way++) {
        const struct memorized_stack *stack = (const void *)&memo->words[place - 1];

        if (is_confirmed(stack, origin, caller))
            return stack->number;
    }
    return STACK_NONE;
}

/* A count that another thread or stack disturbs only makes learning come later. */
static bool is_seen_often(struct stack_memo *memo, uint64_t hash)
{
    uint16_t *const place = &memo->sightings[hash / (UINT64_MAX / MEMO_BUCKETS + 1)];
    const uint16_t tag = (uint16_t)(hash >> 32 << SIGHTINGS_BITS), seen = LOAD(place, RELAXED);
    const uint16_t count = (seen & ~OFTEN) == tag ? (seen + 1) & OFTEN : 0;

    STORE(place, tag | count, RELAXED);
    return count == OFTEN;
}

static bool has_room(const struct stack_memo *memo, size_t bucket)
{
    return !LOAD(&memo->places[bucket][MEMO_WAYS - 1], RELAXED) &&
           LOAD(&memo->used, RELAXED) <= MEMO_WORDS - LARGEST_RECORD / sizeof *memo->words;
}

struct memorized_stack *stack_memo_begin(struct stack_memo *memo,
                                         const struct unwind_cursor *origin, const void *caller,
                                         uint64_t number, struct unwind_log *log)
{
    const uint64_t stack_pointer = origin->registers[REGISTER_STACK];
    const size_t bucket = bucket_of(stack_pointer, caller);

    if (!has_room(memo, bucket) || !is_seen_often(memo, mix(stack_pointer, number)) ||
        __atomic_exchange_n(&memo->is_learning, true, __ATOMIC_ACQUIRE))
        return NULL;
    if (!has_room(memo, bucket)) {
        STORE(&memo->is_learning, false, RELEASE);
        return NULL;
    }

    struct memorized_stack *draft = (void *)&memo->words[memo->used];
    *draft = (struct memorized_stack){origin->pc, stack_pointer, origin->registers[REGISTER_FRAME],
                                      caller, .number = number};
    *log = (struct unwind_log){draft->words, .capacity = MOST_LOGGED};
    return draft;
}

void stack_memo_note_file(struct memorized_stack *draft, struct unwind_log *log,
                          const struct code_mapping *mapping)
{
    if (!mapping || loaded_code_is_permanent(mapping))
        return;
    for (size_t at = 0; at < draft->library_count; at++) {
        if (draft->libraries[at] == mapping)
            return;
    }
    if (draft->library_count == MEMO_MOST_LIBRARIES || !mapping->cache_key)
        log->is_incomplete = true;
    else
        draft->libraries[draft->library_count++] = mapping;
}

void stack_memo_finish(struct stack_memo *memo, struct memorized_stack *draft,
                       const struct unwind_log *log)
{
    if (!log->is_incomplete) {
        uint32_t *place = memo->places[bucket_of(draft->stack_pointer, draft->caller)];

        draft->word_count = log->count;
        draft->needs_frame_pointer = log->used_frame_register;
        while (*place)
            place++;
        STORE(place, memo->used + 1, RELEASE);
        STORE(&memo->used, (uint64_t *)&draft->words[log->count] - memo->words, RELAXED);
    }
    STORE(&memo->is_learning, false, RELEASE);
}
