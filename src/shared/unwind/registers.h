/* A frame's registers, under the numbers that the processor's ABI gives them for DWARF. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The base is the one other register through which hand-written code finds its frames. */
#if defined(__x86_64__)
#define UNWIND_IS_SUPPORTED 1
enum {
    REGISTER_BASE = 3,
    REGISTER_FRAME = 6,
    REGISTER_STACK = 7,
    REGISTER_RETURN = 16, /* no register, but the place of the return address in rules */
    REGISTER_COUNT = 16,
};
#else
#ifdef __aarch64__
#define UNWIND_IS_SUPPORTED 1
#else
#define UNWIND_IS_SUPPORTED 0
#endif
enum {
    REGISTER_BASE = 19,
    REGISTER_FRAME = 29,
    REGISTER_RETURN = 30,
    REGISTER_STACK = 31,
    REGISTER_COUNT = 32,
};
#endif

struct unwind_cursor {
    uint64_t pc;
    /*
     * The frame was stopped at `pc`, and all its registers are known. Otherwise `pc` is a return
     * address, and only the base, frame and stack registers are.
     */
    bool is_interrupted;
    uint64_t registers[REGISTER_COUNT];
};

/* Points the cursor at the calling function, which must not return before the cursor is used. */
static inline __attribute__((always_inline)) void unwind_cursor_here(struct unwind_cursor *cursor)
{
    uint64_t *const registers = cursor->registers;

    cursor->is_interrupted = false;
#if defined(__x86_64__)
    __asm__ volatile("mov %%rbx, %1\n mov %%rbp, %2\n mov %%rsp, %3\n lea 0(%%rip), %0"
                     : "=a"(cursor->pc), "=m"(registers[REGISTER_BASE]),
                       "=m"(registers[REGISTER_FRAME]), "=m"(registers[REGISTER_STACK]));
#elif defined(__aarch64__)
    __asm__ volatile("str x19, %1\n str x29, %2\n mov %0, sp\n str %0, %3\n adr %0, .+4"
                     : "=&r"(cursor->pc), "=m"(registers[REGISTER_BASE]),
                       "=m"(registers[REGISTER_FRAME]), "=m"(registers[REGISTER_STACK]));
#else
    cursor->pc = registers[REGISTER_BASE] = registers[REGISTER_FRAME] = 0;
    registers[REGISTER_STACK] = 0;
#endif
}

/* Of a cursor that is not interrupted. */
static inline void unwind_cursor_copy(struct unwind_cursor *to, const struct unwind_cursor *from)
{
    to->pc = from->pc;
    to->is_interrupted = false;
    to->registers[REGISTER_BASE] = from->registers[REGISTER_BASE];
    to->registers[REGISTER_FRAME] = from->registers[REGISTER_FRAME];
    to->registers[REGISTER_STACK] = from->registers[REGISTER_STACK];
}
