/*
 * An errand as it lies in the memory of the thread that runs it. The offsets are for the assembly
 * code of each processor, which does this:
 *
 *     rt_sigprocmask(SIG_SETMASK, &errand->blocked);
 *     stack = mmap(ERRAND_STACK_SIZE);
 *     push(errand->pc);                   // where a patch can cover several instructions
 *     for (step = errand->steps; step && stack; ) {
 *         result = step->function(step->arguments...);
 *         *step->destination = result + step->addend;
 *         step = result & step->tested ? step->next : step->next_if_zero;
 *     }
 *     munmap(stack);
 *     getpid();                           // the meeting point
 *     if (errand->result_of_restart) {
 *         rt_sigprocmask(SIG_SETMASK, &errand->mask);
 *         *errand->result_of_restart = restart_syscall();
 *     }
 *     rt_sigreturn();
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct errand_step {
    uint64_t function, arguments[3];
    uint64_t destination, addend;
    uint64_t tested, next, next_if_zero;
};

struct errand_header {
    uint64_t blocked, mask; /* the signals, during the errand and before it */
    /* Where the thread goes on afterwards. Whoever patches code finds it on the stack. */
    uint64_t pc;
    uint64_t result_of_restart;
    uint64_t steps;
    /* On arm64 the kernel keeps its own copies of x0 and x7, taken as a system call begins. */
    uint64_t kept_by_kernel[2];
};

#define ERRAND_STACK_SIZE 0x100000

#define ERRAND_TEXT(value) #value
#define ERRAND_CONSTANT(name, value) ".set " #name ", " ERRAND_TEXT(value) "\n"
#define ERRAND_CONSTANTS                                                                       \
    ".set BLOCKED, 0; .set MASK, 8; .set PC, 16; .set RESULT_OF_RESTART, 24; .set STEPS, 32\n" \
    ".set KEPT_BY_KERNEL, 40\n"                                                                \
    ".set FUNCTION, 0; .set ARGUMENTS, 8; .set DESTINATION, 32; .set ADDEND, 40\n"             \
    ".set TESTED, 48; .set NEXT, 56; .set NEXT_IF_ZERO, 64\n"                                  \
    ".set SET_MASK, 2; .set READ_AND_WRITE, 3; .set PRIVATE_STACK, 0x20022\n"                  \
    ".globl errand_code, errand_code_copy, errand_code_meeting, errand_code_end\n"             \
    ".hidden errand_code, errand_code_copy, errand_code_meeting, "                             \
    "errand_code_end\n" ERRAND_CONSTANT(STACK_SIZE, ERRAND_STACK_SIZE)                         \
        ERRAND_CONSTANT(SIGPROCMASK, SYS_rt_sigprocmask) ERRAND_CONSTANT(MMAP, SYS_mmap)       \
            ERRAND_CONSTANT(MUNMAP, SYS_munmap) ERRAND_CONSTANT(GETPID, SYS_getpid)            \
                ERRAND_CONSTANT(RESTART, SYS_restart_syscall)                                  \
                    ERRAND_CONSTANT(SIGRETURN, SYS_rt_sigreturn)

_Static_assert(offsetof(struct errand_header, kept_by_kernel) == 40 &&
                   offsetof(struct errand_step, next_if_zero) == 64,
               "the offsets above are out of date");
