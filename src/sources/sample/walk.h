/* From a thread's registers and stack to the number of its path of calls. */
#pragma once

#include "sources/sample/processes.h"
#include "sources/sample/records.h"

enum {
    WORD = sizeof(uint64_t),
    HAS_LINK_REGISTER = REGISTER_RETURN < REGISTER_COUNT,
};

struct stack_walker {
    struct stack_table table;
    struct unwind_cache *cache;
};

/* With `merges_calls` callers are whole functions, so that a long recording has few stacks. */
uint64_t walk_sample(const struct stack_walker *walker, const struct sampled_task *task,
                     const struct perf_user_state *state, bool merges_calls);

/* The rest are its steps, for blind_walk.c. */

/* Until it is numbered, a frame's file is the index of its range among the process's. */
struct stack_walk {
    struct unwinder unwinder; /* first, so that its callbacks can find the rest */
    const struct sampled_task *task;
    struct return_points points;
    struct stack_frame frames[STACK_MOST_FRAMES];
    size_t count;
    bool is_cut;
};

static inline const struct stack_walk *walk_of(const struct stack_window *window)
{
    return (const void *)((const char *)window - offsetof(struct stack_walk, unwinder.window));
}

/* A return address may already belong to the next function. */
static inline uint64_t code_of(const struct unwind_cursor *cursor)
{
    return cursor->pc - !cursor->is_interrupted;
}

void walk_begin(struct stack_walk *walk, const struct stack_walker *walker,
                const struct sampled_task *task, struct stack_window window);
/* With its `mapping` ready for the unwinder, or NULL. */
struct mapped_range *walk_range_at(const struct stack_walk *walk, uint64_t address);
/* Changes only the address to which a patched function returns. */
uint64_t walk_true_address(struct unwinder *unwinder, uint64_t address);
void walk_add_frame(struct stack_walk *walk, const struct mapped_range *range, uint64_t code);
/* Follows any frames of Go by their sizes, and gives whether other frames follow. */
bool walk_go(struct stack_walk *walk, struct unwind_cursor *cursor);
/* To the end, from a cursor that has the frame pointer. */
void walk_on(struct stack_walk *walk, struct unwind_cursor cursor);
uint64_t walk_number(const struct stack_walker *walker, struct stack_walk *walk, bool merges_calls);
