/* Makes calls while a timer's handler makes others on an alternate stack, and prints how many. */
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

#define APART __attribute__((noipa))

static volatile long leaves, ticks;

static APART void leaf(void)
{
    leaves++;
}

static APART void branch(void)
{
    leaf();
    leaves += 0;
}

static APART void tick(int number)
{
    ticks += number != 0;
}

int main(void)
{
    static char stack[65536];

    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = tick, .sa_flags = SA_ONSTACK}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    while (ticks < 300)
        branch();
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    printf("%ld\n", leaves);
    return 0;
}
