/*
 * soak_writer FILE FIRST THREADS COUNT: each thread emits COUNT numbered events in bursts, and
 * keeps in its 64 bytes of FILE how many of its tracepoints have returned.
 */
#include "record/numbered.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static volatile int64_t (*returned)[8];
static long count;

static void *write_events(void *argument)
{
    const int writer = (int)(intptr_t)argument;

    for (long number = returned[writer][0]; number < count; number++) {
        emit_either(writer, number);
        returned[writer][0] = number + 1;
        if (number % 8192 == 0)
            usleep(500);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    const int file = open(argv[1], O_RDWR), first = atoi(argv[2]), threads = atoi(argv[3]);
    pthread_t others[threads];

    count = atol(argv[argc - 1]);
    returned = mmap(NULL, lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    for (int index = 0; index < threads; index++)
        pthread_create(&others[index], NULL, write_events, (void *)(intptr_t)(first + index));
    puts("running");
    fflush(stdout);
    for (int index = 0; index < threads; index++)
        pthread_join(others[index], NULL);
    return 0;
}
