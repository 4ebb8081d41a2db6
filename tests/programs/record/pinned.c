/* pinned THREADS COUNT: each thread emits events that name its CPU, and moves on now and then. */
#include <pthread.h>
#include <sched.h>
#include <sillage.h>
#include <stdlib.h>

static cpu_set_t allowed;
static long count;

static int move_to_next(int cpu)
{
    cpu_set_t only = {0};

    do
        cpu = (cpu + 1) % CPU_SETSIZE;
    while (!CPU_ISSET(cpu, &allowed));
    CPU_SET(cpu, &only);
    if (sched_setaffinity(0, sizeof only, &only) != 0)
        abort();
    return cpu;
}

static void *write_events(void *first)
{
    int cpu = (int)(intptr_t)first;

    for (long number = 0; number < count; number++) {
        if (number % 1000 == 0)
            cpu = move_to_next(cpu);
        sillage_event(test, pinned, sillage_int(on, cpu));
    }
    return NULL;
}

int main(int argc, char **argv)
{
    const intptr_t thread_count = atoi(argv[1]);
    pthread_t threads[thread_count];

    count = atol(argv[argc - 1]);
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (intptr_t index = 0; index < thread_count; index++)
        pthread_create(&threads[index], NULL, write_events, (void *)(index % CPU_COUNT(&allowed)));
    for (intptr_t index = 0; index < thread_count; index++)
        pthread_join(threads[index], NULL);
    return 0;
}
