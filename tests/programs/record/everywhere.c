/*
 * everywhere: for each number on its input, a thread on each CPU emits that many numbered events.
 * Prints how many CPUs there are, at its start and after each batch.
 */
#include "numbered.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static long first, count;

static void *write_events(void *writer)
{
    for (long number = first; number < first + count; number++)
        emit_either((int)(intptr_t)writer, number);
    return NULL;
}

static void start_on(intptr_t cpu, pthread_t *thread)
{
    pthread_attr_t attributes;
    cpu_set_t only = {0};

    CPU_SET(cpu, &only);
    pthread_attr_init(&attributes);
    pthread_attr_setaffinity_np(&attributes, sizeof only, &only);
    if (pthread_create(thread, &attributes, write_events, (void *)cpu) != 0)
        abort();
    pthread_attr_destroy(&attributes);
}

int main(void)
{
    static pthread_t threads[CPU_SETSIZE];
    cpu_set_t allowed;

    sched_getaffinity(0, sizeof allowed, &allowed);
    for (; printf("%d\n", CPU_COUNT(&allowed)), fflush(stdout), scanf("%ld", &count) == 1;
         first += count) {
        int started = 0;

        for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
            if (CPU_ISSET(cpu, &allowed))
                start_on(cpu, &threads[started++]);
        }
        while (started--)
            pthread_join(threads[started], NULL);
    }
    return 0;
}
