/*
 * The calls that are under way on one stack, and the stacks that wait for their turn. A fiber may
 * go on on any thread, so those are found by address, in a table that the process shares.
 * Everything here is safe in a signal handler, and leaves errno alone.
 */
#pragma once

#include "sources/preload/call_registers.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* An inlined function has the `stack` and `call_site` of the one that contains it. */
struct open_call {
    uintptr_t stack; /* the function's stack pointer, which is lower in deeper calls */
    const void *function, *call_site;
    const void *hook_site; /* the instruction that announced the entry */
    uint64_t verdict;      /* of the filters, which its exit follows */
    uint32_t treatment;
    bool is_patched;
    bool is_held;            /* its entry has not been written, and may never be */
    uint64_t began;          /* if it is held */
    uintptr_t callers_stack; /* if it has hooks and a signature */
};

/* What the patch of a function that has hooks saw. */
struct noted_entry {
    const void *function; /* NULL once its hook has come */
    uint32_t treatment;
    struct call_registers registers;
};

/* A fiber's memory, and where the stack was left to which it goes unannounced when it returns. */
struct fiber_link {
    uintptr_t start, size, left_at;
};

struct open_calls {
    size_t capacity; /* deeper calls are recorded, but not checked */
    size_t depth;    /* while it waits */
    uintptr_t reach; /* a call that is further below its caller is taken to be on another stack */
    uintptr_t left_at;
    uint64_t number;   /* by which the trace knows it */
    bool is_excursion; /* it began unannounced and has never waited, like a signal handler's */
    /* The stack that an excursion interrupted: its number or 0, and where it was left. */
    uint64_t interrupted;
    uintptr_t interrupted_at;
    struct fiber_link link;      /* zeros if that is not known */
    size_t releasing;            /* the depth up to which held entries are being written, or 0 */
    struct entry_values *values; /* of each held call, or NULL until one has any */
    struct noted_entry noted;
    _Alignas(64) struct open_call calls[];
};

/* These give NULL if there is no memory, or if the process may make no system call. */
void *call_memory_map(size_t size);
struct entry_values *open_calls_values(struct open_calls *calls, size_t index);
struct open_calls *open_calls_new(size_t capacity);
void open_calls_free(struct open_calls *calls);

extern __attribute__((visibility("hidden"))) size_t waiting_stack_count;

/* It takes the place of any that was left at much the same address, and has thus been abandoned. */
void waiting_stacks_put(struct open_calls *calls);
/* Takes out the stack that was left nearest to `address`, within those distances, or gives NULL. */
struct open_calls *waiting_stacks_take(uintptr_t address, uintptr_t below, uintptr_t above);
