/* What differs between processors when a thread of another process is stopped and borrowed. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* What the kernel leaves as the result of a system call that it means to start again. */
enum {
    RESTART_AS_HANDLER_ASKS = -512,
    RESTART_ALWAYS = -513,
    RESTART_UNLESS_HANDLER_RUNS = -514,
    RESTART_WITH_TIME_LEFT = -516,
};

enum {
    NO_CALL = -1,
    MOST_REGISTER_WORDS = 34,
};

/* A system call that a thread is in, as /proc shows it, or is just leaving. */
struct thread_call {
    long number; /* or NO_CALL */
    uint64_t arguments[2];
    uint64_t sp, pc;
};

struct thread_registers {
    uint64_t words[MOST_REGISTER_WORDS]; /* as ptrace has them */
    uint64_t pc, sp, thread_pointer;
    struct thread_call call;
    long result; /* of that call */
};

static inline bool registers_await_restart(const struct thread_registers *registers)
{
    const long result = registers->result;

    return registers->call.number != NO_CALL &&
           (result == RESTART_AS_HANDLER_ASKS || result == RESTART_ALWAYS ||
            result == RESTART_UNLESS_HANDLER_RUNS || result == RESTART_WITH_TIME_LEFT);
}

struct tracee;

/* False on a processor for which the rest is not written, and must not be called. */
extern const bool processor_can_attach;

/* The rest fail if the thread has been killed. */
bool processor_read(pid_t thread, struct thread_registers *registers);
bool processor_move(pid_t thread, struct thread_registers *registers, uint64_t pc);
/*
 * A few calls, such as epoll_wait(), fail with EINTR after any stop. The first has them start again
 * when the thread goes on. The second is called just before it does.
 */
void processor_hide_interruption(struct tracee *tracee);
void processor_before_release(struct tracee *tracee);
/*
 * Leaves a thread that is in a system call at the call's end, with a result that tells how to start
 * it again. False if the thread stopped for another reason.
 */
bool processor_finish_call(struct tracee *tracee, struct thread_registers *registers);

/* What rt_sigreturn() needs to give a thread all its registers back. */
struct return_frame {
    struct buffer bytes;
    uint64_t address; /* of those, on the thread's stack */
    uint64_t sp;      /* at which rt_sigreturn() finds them */
    uint64_t result;  /* the address of the word that becomes a call's result */
    struct buffer vector_registers;
};

/*
 * Lays the frame out below `top`. From it, a call that awaits a restart is made again; but for
 * RESTART_WITH_TIME_LEFT it returns `result`. False if the thread has a state that no frame holds.
 */
bool processor_make_frame(pid_t thread, const struct thread_registers *registers, uint64_t mask,
                          uint64_t top, struct return_frame *frame);
/* In one step, sends the thread to the code at `pc`, which runs the errand at `errand`. */
bool processor_start_errand(pid_t thread, const struct thread_registers *registers, uint64_t pc,
                            uint64_t sp, uint64_t errand);
/* From the errand's meeting point, back to the end of its call. Only the last step counts. */
bool processor_return_to_call(pid_t thread, const struct thread_registers *registers,
                              const struct return_frame *frame);

/* How much of a stack processor_find_signal_frame() looks at. */
extern const size_t signal_frame_reach;
/* Whether the kernel seems to have saved a thread's registers in these bytes, for a handler. */
bool processor_find_signal_frame(const void *bytes, uint64_t address, uint64_t *pc, uint64_t *mask);

/* The code that errand.h describes, and places in it. It can be copied anywhere. */
extern const char errand_code[], errand_code_copy[], errand_code_meeting[], errand_code_end[];
