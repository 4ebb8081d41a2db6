/*
 * paused IDLE_THREADS: has 10,000 functions, and watches the clock. SIGUSR1 makes it print for how
 * many milliseconds in all it was kept from that since the last time.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define ONE(n)                                \
    long function_##n(long value);            \
    long function_##n(long value)             \
    {                                         \
        for (int step = 0; step < n; step++)  \
            value = value * n + (value >> 3); \
        return value;                         \
    }
#define TEN(m, n) m(n##0) m(n##1) m(n##2) m(n##3) m(n##4) m(n##5) m(n##6) m(n##7) m(n##8) m(n##9)
#define TEN_(m, n) m(n##0) m(n##1) m(n##2) m(n##3) m(n##4) m(n##5) m(n##6) m(n##7) m(n##8) m(n##9)
#define TENS(n) TEN(ONE, n)
#define HUNDRED(n) TEN_(TENS, n)
#define THOUSAND(n) \
    HUNDRED(n##0)   \
    HUNDRED(n##1)   \
    HUNDRED(n##2)   \
    HUNDRED(n##3)   \
    HUNDRED(n##4) HUNDRED(n##5) HUNDRED(n##6) HUNDRED(n##7) HUNDRED(n##8) HUNDRED(n##9)

/* clang-format off */
THOUSAND(10) THOUSAND(11) THOUSAND(12) THOUSAND(13) THOUSAND(14)
THOUSAND(15) THOUSAND(16) THOUSAND(17) THOUSAND(18) THOUSAND(19)

static volatile sig_atomic_t is_asked;
/* clang-format on */

static void on_signal(int number)
{
    is_asked = number;
}

static void *idle(void *unused)
{
    for (;;)
        pause();
    return unused;
}

static double milliseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

int main(int argc, char **argv)
{
    pthread_t thread;

    signal(SIGUSR1, on_signal);
    for (long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0; count--;)
        pthread_create(&thread, NULL, idle, NULL);
    dprintf(STDOUT_FILENO, "0\n");
    for (double lost = 0, before = milliseconds();;) {
        for (volatile int step = 0; step < 2000; step++) {
        }

        const double now = milliseconds();
        lost += now - before > 0.1 ? now - before : 0;
        before = now;
        if (is_asked) {
            dprintf(STDOUT_FILENO, "%f\n", lost);
            lost = is_asked = 0;
        }
    }
}
