/* Traces from a timer's handler while it traces from `main`, and prints the two counts. */
#include "tick.h"

#include <signal.h>
#include <sys/time.h>

static volatile sig_atomic_t handled;

static void handle(int number)
{
    (void)number;
    tracepoint(tick, step, "handler", handled);
    handled++;
}

int main(void)
{
    sigset_t all;
    int steps = 0;

    signal(SIGALRM, handle);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 50}, {0, 50}}, NULL);
    for (; handled < 30 && steps < 50000; steps++)
        tracepoint(tick, step, "main", steps);
    raise(SIGALRM);
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    printf("%d %d\n", steps, handled);
    return 0;
}
