/*
 * Counts instructions on x86-64 by stepping through a child, which needs no hardware counter and
 * gives the same number on a busy machine.
 */
#pragma once

#include <stdint.h>
#include <stdlib.h>

#ifdef __x86_64__
#include <limits.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/rseq.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STEPPED_SAMPLES = 14,
    WARMING_TURNS = 20000,
    RDTSC = 0x310f,
};

static volatile uint64_t cycles_at_stop;

static void require(int condition)
{
    if (!condition)
        abort();
}

/*
 * From one stop to the next. The child must not notice how slowly it runs, so its counter stands
 * still, and the kernel is told of no sequence that it could restart.
 */
static long count_steps(pid_t child)
{
    struct rseq *area = (void *)((char *)__builtin_thread_pointer() + __rseq_offset);
    struct user_regs_struct registers;
    long steps = 0;
    int status;

    require(!ptrace(PTRACE_CONT, child, 0, 0) && waitpid(child, &status, 0) == child);

    const uint64_t cycles = ptrace(PTRACE_PEEKDATA, child, &cycles_at_stop, 0);
    do {
        require(!ptrace(PTRACE_GETREGS, child, 0, &registers));
        steps++;
        if ((uint16_t)ptrace(PTRACE_PEEKTEXT, child, registers.rip, 0) == RDTSC) {
            registers.rip += 2;
            registers.rax = (uint32_t)cycles;
            registers.rdx = cycles >> 32;
            require(!ptrace(PTRACE_SETREGS, child, 0, &registers));
            continue;
        }
        require(!ptrace(PTRACE_POKEDATA, child, &area->rseq_cs, 0) &&
                !ptrace(PTRACE_SINGLESTEP, child, 0, 0) && waitpid(child, &status, 0) == child);
    } while (steps == 1 || WSTOPSIG(status) == SIGTRAP);
    return steps;
}

/* What two turns take more than one. Each is the least of several, as one may open a block. */
static double instructions_of_a_turn(void (*loop)(uint64_t turns))
{
    long least[2] = {LONG_MAX, LONG_MAX};
    const pid_t child = fork();

    if (!child) {
        const pid_t self = getpid();

        ptrace(PTRACE_TRACEME, 0, 0, 0);
        kill(self, SIGSTOP);
        for (int sample = 0;; sample++) {
            loop(WARMING_TURNS);
            cycles_at_stop = __builtin_ia32_rdtsc();
            kill(self, SIGUSR1);
            loop(1 + sample % 2);
            kill(self, SIGUSR1);
        }
    }
    waitpid(child, NULL, 0);
    for (int sample = 0; sample < STEPPED_SAMPLES; sample++) {
        const long steps = count_steps(child);

        least[sample % 2] = steps < least[sample % 2] ? steps : least[sample % 2];
    }
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    return (double)(least[1] - least[0]);
}
#else
#define instructions_of_a_turn(loop) ((void)(loop), __builtin_nan(""))
#endif
