/*
 * Takes 40 pthread keys, and starts 200 threads whose first call is carve(), inside an allocator
 * that aborts where a real one would wait for its own lock. Every fourth thread ends inside quit().
 * It prints by how many bytes its address space grew. With WAITS it first reads a line.
 * LIBRARY is the part that takes the keys before a preload does. With TICKS, carve() has a
 * tracepoint.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef TICKS
#include "../lttng_ust/tick.h"
#endif

#define APART __attribute__((noipa))

__attribute__((constructor)) static void take_keys(void)
{
    for (int count = 0; count < 40; count++)
        pthread_key_create(&(pthread_key_t){0}, NULL);
}

#ifndef LIBRARY
void *__libc_calloc(size_t count, size_t size);

static __thread volatile int is_inside;

void *calloc(size_t nmemb, size_t size)
{
    if (is_inside)
        abort();
    return __libc_calloc(nmemb, size);
}

static APART void carve(void)
{
#ifdef TICKS
    tracepoint(tick, step, "carve", is_inside);
#endif
    is_inside++;
}

static APART void quit(void)
{
    pthread_exit(NULL);
}

static void *run(void *quits)
{
    is_inside = 1;
    carve();
    is_inside = 0;
    if (quits)
        quit();
    return NULL;
}

static long address_space(void)
{
    FILE *file = fopen("/proc/self/statm", "r");
    char line[100];

    fgets(line, sizeof line, file);
    fclose(file);
    return strtol(line, NULL, 10) * getpagesize();
}

int main(void)
{
    long before = 0;

    setvbuf(stdout, NULL, _IONBF, 0);
#ifdef WAITS
    puts("ready");
    getchar();
#endif
    for (int index = 0; index < 200; index++) {
        pthread_t thread;

        pthread_create(&thread, NULL, run, index % 4 ? NULL : &thread);
        pthread_join(thread, NULL);
        if (index == 8)
            before = address_space();
    }
#ifdef WAITS
    puts("done");
    while (getchar() != EOF)
        continue;
#endif
    printf("%ld\n", address_space() - before);
    return 0;
}
#endif
