/* Long calls among many short ones, on threads that move between CPUs. It times the long ones. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "kept.h"

#define UNTRACED static inline __attribute__((always_inline, no_instrument_function))

UNTRACED long now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

UNTRACED void move_to(int turn)
{
    cpu_set_t cpus;

    CPU_ZERO(&cpus);
    CPU_SET(turn % sysconf(_SC_NPROCESSORS_ONLN), &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

KEPT void brief(void)
{
    WORK();
}

/* Gives its own length as it sees it, which is a little less than it is. */
KEPT long doze(int turn, const char *label)
{
    const long began = now();

    (void)label;
    move_to(turn);
    usleep(30000);
    return now() - began;
}

KEPT void *work(void *unused)
{
    for (int turn = 0; turn < 4; turn++) {
        char label[16];

        for (int call = 0; call < 20000; call++)
            brief();
        snprintf(label, sizeof label, "turn %d", turn);

        const long before = now(), inside = doze(turn, label);
        printf("%d %d %ld %ld\n", gettid(), turn, inside, now() - before);
    }
    return unused;
}

int main(void)
{
    pthread_t other;

    pthread_create(&other, NULL, work, NULL);
    work(NULL);
    return pthread_join(other, NULL);
}
