/* The state of a simulation, in the file that $SIMULATION names. */
#pragma once

#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

struct simulation {
    uint64_t frequency, time, cpu;
};

static inline struct simulation *map_simulation(void)
{
    const int file = open(getenv("SIMULATION") ?: "", O_RDWR);
    void *memory =
        mmap(NULL, sizeof(struct simulation), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

    if (memory == MAP_FAILED)
        abort();
    close(file);
    return memory;
}
