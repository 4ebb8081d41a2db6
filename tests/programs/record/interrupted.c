/* Traces from a signal handler that keeps interrupting a tracing loop. Prints both counts. */
#include "numbered.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

static volatile sig_atomic_t handled;

static void handle(int number)
{
    (void)number;
    emit_either(1, handled);
    handled = handled + 1;
}

int main(void)
{
    long number = 0;

    signal(SIGALRM, handle);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 50}, {0, 50}}, NULL);
    errno = EDOM;
    while (number < 20000 || (handled < 100 && number < 2000000))
        emit_either(0, number++);
    if (errno != EDOM)
        return 1;
    signal(SIGALRM, SIG_IGN);
    printf("%ld %d\n", number, handled);
    return 0;
}
