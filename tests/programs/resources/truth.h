/* Lets a program say what it did, as lines of JSON, and wait for a thread to block. */
#pragma once

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static inline int64_t now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static inline struct timespec in_ms(clockid_t clock, long milliseconds)
{
    struct timespec time;

    clock_gettime(clock, &time);
    time.tv_nsec += milliseconds % 1000 * 1000000;
    time.tv_sec += milliseconds / 1000 + time.tv_nsec / 1000000000;
    time.tv_nsec %= 1000000000;
    return time;
}

static inline void until_in_state(pid_t tid, const char *state)
{
    char path[64], status[256] = "";

    snprintf(path, sizeof path, "/proc/%d/stat", tid);
    while (!strstr(status, state)) {
        const int file = open(path, O_RDONLY);

        usleep(500);
        if (read(file, status, sizeof status - 1) < 0)
            _exit(3);
        close(file);
    }
}

static inline void until_asleep(pid_t tid)
{
    until_in_state(tid, ") S ");
}

/* A wait that lasted at least `least`, as its cause knows, and at most `most`, as the waiter does.
 */
static inline void say_wait(const char *table, const char *name, const char *kind, int64_t least,
                            int64_t most)
{
    printf("[\"%s\", \"%s\", \"%s\", %lld, %lld]\n", table, name, kind, (long long)least,
           (long long)most);
}
