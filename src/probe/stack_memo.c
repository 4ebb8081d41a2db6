#include "probe/stack_memo.h"

#include "probe/loaded_code.h"
#include "shared/ring/layout.h"

enum {
    MOST_PROBES = 8,
    SIGHTINGS_BITS = 4,
    OFTEN = (1 << SIGHTINGS_BITS) - 1,
    /* A frame may need its frame pointer too, and the tracer's own frames count. */
    MOST_LOGGED = 3 * STACK_MOST_FRAMES,
    LARGEST_RECORD = sizeof(struct memorized_stack) + MOST_LOGGED * sizeof(struct logged_word),
};

/* Where a search of the tree ended. */
struct memo_search {
    uint64_t key;
    size_t slot;       /* for that key, or MEMO_SLOTS if a new stack can have none */
    size_t word_count; /* that were read */
    const struct memorized_word *parting; /* the last of those, or NULL */
};

static inline uint64_t mix(uint64_t key, uint64_t more)
{
    return ((key << 32 | key >> 32) ^ more) * UINT64_C(0x9e3779b97f4a7c15);
}

static inline size_t slot_of(uint64_t key)
{
    return key / (UINT64_MAX / MEMO_SLOTS + 1);
}

static inline const struct memorized_stack *look_up(const struct stack_memo *memo,
                                                    struct memo_search *search)
{
    for (size_t probe = 0; probe < MOST_PROBES; probe++) {
        search->slot = (slot_of(search->key) + probe) % MEMO_SLOTS;

        const uint32_t place = LOAD(&memo->places[search->slot], ACQUIRE);
        if (!place)
            return NULL;

        const struct memorized_stack *stack = (const void *)&memo->words[place - 1];
        if (stack->key == search->key)
            return stack;
    }
    search->slot = MEMO_SLOTS;
    return NULL;
}

static inline const struct memorized_stack *follow(const struct stack_memo *memo,
                                                   struct memo_search *search)
{
    const uint32_t place = search->parting ? LOAD(&search->parting->branch, ACQUIRE) : 0;
    const struct memorized_stack *stack = place ? (const void *)&memo->words[place - 1] : NULL;

    return stack && stack->key == search->key ? stack : look_up(memo, search);
}

/* Unless the stack is known to be the thread's own, another may be unloading one just now. */
static inline bool has_its_libraries(const struct memorized_stack *stack, bool is_own)
{
    for (size_t at = 0; at < stack->library_count; at++) {
        if (!(is_own ? loaded_code_still_has : loaded_code_surely_has)(stack->libraries[at]))
            return false;
    }
    return true;
}

/*
 * A new stack may branch only from those whose libraries are still there, or else its first words
 * could lie elsewhere than theirs. This reads other functions' frames, which a sanitizer fences
 * off.
 */
static inline __attribute__((always_inline, no_sanitize_address)) uint64_t
search_tree(const struct stack_memo *memo, const struct unwind_cursor *origin, const void *caller,
            bool is_for_learning, struct memo_search *search)
{
    const uintptr_t base = origin->registers[REGISTER_STACK];

    *search = (struct memo_search){.key = mix(mix(mix(0, base), origin->pc), (uintptr_t)caller)};
    for (const struct memorized_stack *stack; (stack = follow(memo, search));) {
        const struct memorized_word *const first = &stack->words->kept, *word = first;
        const struct memorized_word *const end = first + stack->word_count;
        uint64_t value = 0;

        search->slot = MEMO_SLOTS;
        if ((stack->needs_frame_pointer &&
             stack->frame_pointer != origin->registers[REGISTER_FRAME]) ||
            (is_for_learning && !has_its_libraries(stack, false)))
            break;
        while (word < end &&
               (value = *(const volatile uint64_t *)(base + word->offset)) == word->value)
            word++;
        if (word == end)
            return has_its_libraries(stack, true) ? stack->number : STACK_NONE;
        search->key = mix(search->key + (uintptr_t)word, value);
        search->word_count += word + 1 - first;
        search->parting = word;
    }
    return STACK_NONE;
}

__attribute__((no_sanitize_address)) uint64_t stack_memo_recall(const struct stack_memo *memo,
                                                                const struct unwind_cursor *origin,
                                                                const void *caller)
{
    return search_tree(memo, origin, caller, false, &(struct memo_search){0});
}

/* A count that another thread or stack disturbs only makes learning come later. */
static bool is_seen_often(struct stack_memo *memo, uint64_t hash)
{
    uint16_t *const place = &memo->sightings[slot_of(hash)];
    const uint16_t tag = (uint16_t)(hash >> 32 << SIGHTINGS_BITS), seen = LOAD(place, RELAXED);
    const uint16_t count = (seen & ~OFTEN) == tag ? (seen + 1) & OFTEN : 0;

    STORE(place, tag | count, RELAXED);
    return count == OFTEN;
}

static bool has_room(const struct stack_memo *memo)
{
    return LOAD(&memo->used, RELAXED) <= MEMO_WORDS - LARGEST_RECORD / sizeof *memo->words;
}

__attribute__((no_sanitize_address)) struct memorized_stack *
stack_memo_begin(struct stack_memo *memo, const struct unwind_cursor *origin, const void *caller,
                 uint64_t number, struct unwind_log *log)
{
    struct memo_search search;

    if (!has_room(memo) || !is_seen_often(memo, mix(origin->registers[REGISTER_STACK], number)) ||
        __atomic_exchange_n(&memo->is_learning, true, __ATOMIC_ACQUIRE))
        return NULL;
    search_tree(memo, origin, caller, true, &search);
    if (search.slot == MEMO_SLOTS || !has_room(memo)) {
        STORE(&memo->is_learning, false, RELEASE);
        return NULL;
    }

    struct memorized_stack *draft = (void *)&memo->words[memo->used];
    *draft = (struct memorized_stack){.key = search.key,
                                      .number = number,
                                      .frame_pointer = origin->registers[REGISTER_FRAME],
                                      .shared_count = search.word_count};
    memo->stack_pointer = origin->registers[REGISTER_STACK];
    memo->parting = search.parting;
    *log = (struct unwind_log){&draft->words->logged, .capacity = MOST_LOGGED};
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

/* False if a word is too far from the origin, as on another stack. */
static bool keep_words(const struct stack_memo *memo, struct memorized_stack *draft, size_t count)
{
    for (draft->word_count = 0; draft->shared_count + draft->word_count < count;
         draft->word_count++) {
        const struct logged_word word =
            draft->words[draft->shared_count + draft->word_count].logged;
        const int64_t offset = (int64_t)(word.address - memo->stack_pointer);

        if (offset != (int32_t)offset)
            return false;
        draft->words[draft->word_count].kept =
            (struct memorized_word){word.value, .offset = (int32_t)offset};
    }
    return true;
}

void stack_memo_finish(struct stack_memo *memo, struct memorized_stack *draft,
                       const struct unwind_log *log)
{
    struct memo_search search = {.key = draft->key};

    if (!log->is_incomplete && log->count >= draft->shared_count &&
        keep_words(memo, draft, log->count)) {
        draft->needs_frame_pointer = log->used_frame_register;
        /* Nobody has taken the slot since the draft was begun. */
        look_up(memo, &search);
        STORE(&memo->places[search.slot], memo->used + 1, RELEASE);
        if (memo->parting && !memo->parting->branch)
            STORE((uint32_t *)&memo->parting->branch, memo->used + 1, RELEASE);
        STORE(&memo->used, (uint64_t *)&draft->words[draft->word_count] - memo->words, RELAXED);
    }
    STORE(&memo->is_learning, false, RELEASE);
}
