/*
 * signalled fibers|calls [aside]: makes calls, on two stacks in turn or on one, while a timer's
 * handler makes others, on an alternate stack if `aside`. It prints how many of each there were.
 */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <ucontext.h>

#define APART __attribute__((noipa))

static volatile long ticks, tocks, branches, works;
static ucontext_t contexts[2];
static int has_fibers;

static APART void tock(void)
{
    tocks++;
}

static APART void tick(int number)
{
    tock();
    tock();
    ticks += number != 0;
}

static APART void work(int side)
{
    if (has_fibers)
        swapcontext(&contexts[side], &contexts[!side]);
    works++;
}

static APART void branch(int side)
{
    work(side);
    branches++;
}

static volatile int is_over;

static void fiber(void)
{
    while (!is_over)
        branch(1);
}

int main(int argc, char **argv)
{
    static char stacks[3][1 << 18];

    has_fibers = strcmp(argv[1], "fibers") == 0;
    getcontext(&contexts[1]);
    contexts[1].uc_stack = (stack_t){.ss_sp = stacks[0], .ss_size = sizeof *stacks};
    contexts[1].uc_link = &contexts[0];
    makecontext(&contexts[1], fiber, 0);
    sigaltstack(&(stack_t){.ss_sp = stacks[2], .ss_size = sizeof *stacks}, NULL);
    sigaction(SIGALRM,
              &(struct sigaction){.sa_handler = tick, .sa_flags = argc > 2 ? SA_ONSTACK : 0}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    while (ticks < 300)
        branch(0);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    is_over = 1;
    if (has_fibers)
        swapcontext(&contexts[0], &contexts[1]);
    printf("%ld %ld %ld %ld\n", ticks, tocks, branches, works);
    return 0;
}
