/*
 * Remembers the stacks that a process takes again and again. A walk must read each return address
 * to learn where the next is, but a remembered stack is confirmed by reads that do not wait for
 * each other, which is several times as quick. They are the words that a walk would read, in its
 * order and only while all are as they were, so confirming is as safe and as right as walking.
 *
 * Where a word is not as it was, what it is leads to the rest of another stack, so the stacks from
 * one origin form a tree.
 *
 * Any threads and signal handlers may share a memo. A zeroed one is empty.
 */
#pragma once

#include "shared/unwind/unwind.h"

enum {
    MEMO_SLOTS = 1 << 15,
    MEMO_WORDS = 1 << 18,
    MEMO_MOST_LIBRARIES = 4,
};

struct memorized_word {
    uint64_t value;
    int32_t offset; /* from the origin's stack pointer */
    /* The place of the first stack that parts here, or 0. It spares a look in the large table. */
    uint32_t branch;
};

/* Only its branches change once it is published, and none is ever freed. */
struct memorized_stack {
    const struct code_mapping *libraries[MEMO_MOST_LIBRARIES]; /* that could be unloaded */
    uint64_t key; /* a hash of its origin, and of the words at which it parts from others */
    uint64_t number;
    uint64_t frame_pointer;            /* of its origin */
    uint16_t shared_count, word_count; /* of the words that lead to it, and of its own */
    uint8_t library_count;
    bool needs_frame_pointer;
    union {
        struct logged_word logged; /* in a draft */
        struct memorized_word kept;
    } words[];
};

struct stack_memo {
    uint32_t places[MEMO_SLOTS];    /* by key: in `words`, plus 1 */
    uint16_t sightings[MEMO_SLOTS]; /* of stacks that it lacks: part of a hash, above a count */
    uint32_t used;
    bool is_learning; /* some thread is; nobody ever waits for it */
    /* These two are that thread's, of its draft. */
    uint64_t stack_pointer;
    const struct memorized_word *parting;
    uint64_t words[MEMO_WORDS];
};

/* The number of the stack from `origin` that starts at `caller`, or STACK_NONE. */
uint64_t stack_memo_recall(const struct stack_memo *memo, const struct unwind_cursor *origin,
                           const void *caller);

/*
 * Counts a stack that had to be walked. Once it has been seen often, gives a draft, whose words are
 * to be found by a walk with `log`, and which must then be finished.
 */
struct memorized_stack *stack_memo_begin(struct stack_memo *memo,
                                         const struct unwind_cursor *origin, const void *caller,
                                         uint64_t number, struct unwind_log *log);
/* For each file that the walk meets. */
void stack_memo_note_file(struct memorized_stack *draft, struct unwind_log *log,
                          const struct code_mapping *mapping);
void stack_memo_finish(struct stack_memo *memo, struct memorized_stack *draft,
                       const struct unwind_log *log);
