/*
 * For each instruction, one child is killed there and another is frozen there while its parent
 * writes, and then traces from the signal handler. All run on one CPU, so they share a ring.
 * Prints how many instructions were reached, then each writer, how many of its tracepoints
 * returned, and whether it was killed.
 */
#include "../../programs/record/numbered.h"
#include "trap.h"

#include <sched.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

/* More than a block holds, so that every child opens one. */
enum {
    EVENTS = 160
};

/* Writer 0 is the parent. Each instruction has three more. */
static struct {
    long returned;
    bool killed;
} volatile *writers;
static int handler_writer;

static void emit_next(int writer)
{
    emit_either(writer, writers[writer].returned);
    writers[writer].returned = writers[writer].returned + 1;
}

static void die(void)
{
    raise(SIGKILL);
}

static void freeze_then_trace(void)
{
    raise(SIGSTOP);
    emit_next(handler_writer);
}

/* Gives whether the instruction was reached. */
static bool run_child(int writer, uintptr_t offset, void (*action)(void))
{
    const pid_t child = fork();
    int status;

    if (!child) {
        handler_writer = writer + 1;
        trap_set(dlsym(RTLD_DEFAULT, "sillage_site_emit"), offset, action);
        for (int count = 0; count < EVENTS; count++)
            emit_next(writer);
        _exit(0);
    }
    waitpid(child, &status, WUNTRACED);
    for (int count = 0; count < 5; count++)
        emit_next(0);
    writers[writer].killed = WIFSIGNALED(status);
    if (WIFSTOPPED(status)) {
        kill(child, SIGCONT);
        waitpid(child, &status, 0);
    }
    if (status && (action != die || WTERMSIG(status) != SIGKILL))
        abort();
    return writers[writer].killed;
}

int main(void)
{
    static uintptr_t offsets[MOST_OFFSETS];
    const int count = (int)read_offsets(offsets);
    cpu_set_t one_cpu = {0};
    int reached = 0;

    CPU_SET(sched_getcpu(), &one_cpu);
    sched_setaffinity(0, sizeof one_cpu, &one_cpu);
    writers = mmap(NULL, (3 * count + 1) * sizeof *writers, PROT_READ | PROT_WRITE,
                   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (int index = 0; index < count; index++) {
        if (run_child(3 * index + 1, offsets[index], die)) {
            run_child(3 * index + 2, offsets[index], freeze_then_trace);
            reached++;
        }
    }
    printf("%d\n", reached);
    for (int writer = 0; writer <= 3 * count; writer++)
        printf("%d %ld %d\n", writer, writers[writer].returned, writers[writer].killed);
    return 0;
}
