/*
 * slaughter ROUNDS: kills writers at random moments, leaves one frozen, then lets a healthy one
 * write. Prints each writer's number and how many of its tracepoints had returned.
 */
#include "numbered.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_EVENTS = 1500
};

static pid_t start_writer(int writer, volatile long *returned)
{
    const pid_t pid = fork();

    if (pid) {
        for (const long target = 1 + rand() % 300; *returned < target;)
            sched_yield();
        return pid;
    }
    while (*returned < MOST_EVENTS) {
        emit_either(writer, *returned);
        *returned = *returned + 1;
    }
    for (;;)
        pause();
}

int main(int argc, char **argv)
{
    const int rounds = atoi(argv[argc - 1]);
    volatile long *returned = mmap(NULL, (rounds + 1) * sizeof(long), PROT_READ | PROT_WRITE,
                                   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    const pid_t frozen = start_writer(rounds, &returned[rounds]);

    kill(frozen, SIGSTOP);
    for (int writer = 0; writer < rounds; writer++) {
        const pid_t pid = start_writer(writer, &returned[writer]);

        kill(pid, SIGKILL);
        waitpid(pid, NULL, 0);
    }
    for (long number = 0; number < 1000; number++)
        emit_either(rounds + 1, number);
    kill(frozen, SIGKILL);
    waitpid(frozen, NULL, 0);
    for (int writer = 0; writer <= rounds; writer++)
        printf("%d %ld\n", writer, returned[writer]);
    return 0;
}
