/* Emits one event at a time, and prints the nanoseconds until something appears in a folder. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <time.h>
#include <unistd.h>

#define TRACEPOINT_CREATE_PROBES
#define TRACEPOINT_DEFINE
#include "provider.h"

static long long now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

int main(int argc, char **argv)
{
    const int watch = inotify_init();
    char news[4096];

    if (argc != 3 || inotify_add_watch(watch, argv[1], IN_CREATE) < 0)
        return 1;
    for (long round = 0; round < strtol(argv[2], NULL, 10); round++) {
        /* Time for the last snapshot to be finished. */
        usleep(100000);

        const long long start = now();
        tracepoint(test, tick, 0, round);
        if (read(watch, news, sizeof news) <= 0)
            return 1;
        printf("%lld\n", now() - start);
    }
    return 0;
}
