/*
 * The way of a patched call. Its site jumps to its stub, and that to the wrapper's entry, which
 * records the call and goes on to a return point. The point calls the moved instructions, which
 * jump to the rest of the function, and afterwards it goes through the wrapper's exit.
 *
 * The wrapper leaves every register and the flags as they were, since a compiler that has seen a
 * function's body relies on what it really changes. It first saves the general registers alone and
 * tries the quick function, which may use no other. Only if that fails does it save the rest.
 */
#pragma once

#include "sources/patch/plan.h"
#include "sources/patch/return_points.h"

#define HIDDEN __attribute__((visibility("hidden")))

struct patch_stub {
    uint8_t entry[24];
    uint32_t treatment;
    int32_t function; /* from the stub */
    uint8_t moved[PATCH_CODE_SIZE];
};

static inline const void *function_of_stub(const struct patch_stub *stub)
{
    return (const char *)stub + stub->function;
}

/* The wrapper's part of the stack. It ends where the caller's stack pointer was. */
struct wrapper_frame {
    uint64_t floats[8]; /* not set for the quick functions */
#ifdef __x86_64__
    uint64_t integers[8];
    uint64_t flags, result, next;
    const uint8_t *moved; /* at the entry */
#else
    union {
        uint64_t integers[18], result;
    };
    uint64_t flags;
    const uint8_t *moved;
    uint64_t scratch;
#endif
    uintptr_t return_address;
};

/* What the entry's functions give, besides a return point. */
enum {
    ENTRY_NEEDS_MORE = 0,
    ENTRY_KEEPS_RETURN = 1,
};

HIDDEN uintptr_t patch_enter_quickly(const struct wrapper_frame *frame);
HIDDEN uintptr_t patch_enter(const struct wrapper_frame *frame);
HIDDEN bool patch_leave_quickly(const struct wrapper_frame *frame);
HIDDEN void patch_leave(const struct wrapper_frame *frame);

extern HIDDEN const char patch_wrapper_entry[], patch_return_points[];
/* Each point's true address, and after all those each one's excess: see wrapper.c. */
extern HIDDEN uintptr_t patch_true_addresses[2 * RETURN_POINT_COUNT];

enum {
    RETURN_POINT_SLOTS = 2 * RETURN_POINT_COUNT
};

/* A hash table of the points' numbers. Point 0 is that of the address 0, which ends a stack. */
extern HIDDEN uint32_t return_point_slots[RETURN_POINT_SLOTS];

static inline bool is_return_point(uintptr_t address)
{
    return address - (uintptr_t)patch_return_points < RETURN_POINT_COUNT * RETURN_POINT_SIZE;
}

static inline uintptr_t return_point_numbered(uint32_t number)
{
    return (uintptr_t)patch_return_points + (uintptr_t)number * RETURN_POINT_SIZE;
}

/* Calls that are near in the code are near in the table. */
static inline size_t return_point_home(uintptr_t address)
{
    return (address >> 2) + (address >> 20) * 40503;
}

/* 0 if the address has none yet. */
static inline uintptr_t return_point_find(uintptr_t address)
{
    for (size_t at = return_point_home(address);; at++) {
        const uint32_t number =
            __atomic_load_n(&return_point_slots[at % RETURN_POINT_SLOTS], __ATOMIC_ACQUIRE);

        if (__builtin_expect(patch_true_addresses[number] == address, true))
            return return_point_numbered(number);
        if (!number)
            return 0;
    }
}

/* 0 if all are taken, or the address is in no module. Safe in a signal handler. */
uintptr_t return_point_make(uintptr_t address);

static inline bool has_shadow_stack(void)
{
    uint64_t pointer = 0;

#ifdef __x86_64__
    /* Without one, this does nothing. */
    __asm__ volatile("rdsspq %0" : "+r"(pointer));
#endif
    return pointer;
}

/* Before any stub is made, with whether exceptions go through libunwind in place of libgcc. */
void wrapper_start(bool throws_by_libunwind);
