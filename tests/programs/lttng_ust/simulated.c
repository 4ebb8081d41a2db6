/*
 * Each argument is a time. It moves the simulation there, and to the CPU of the argument's number,
 * and records that number. The argument "own" has the program itself name CPU 700 from then on,
 * and "quit" ends it inside main().
 */
#define TRACEPOINT_DEFINE
#include "simulator.h"
#include "tick.h"

#include <lttng/ust-getcpu.h>
#include <string.h>

static int own_cpu(void)
{
    return 700;
}

int main(int argc, char **argv)
{
    volatile struct simulation *simulation = map_simulation();

    for (int number = 1; number < argc; number++) {
        if (strcmp(argv[number], "quit") == 0)
            _exit(0);
        if (strcmp(argv[number], "own") == 0) {
            lttng_ust_getcpu_override(own_cpu);
            continue;
        }
        simulation->time = strtoull(argv[number], NULL, 10);
        simulation->cpu = number;
        tracepoint(tick, step, "simulated", number);
    }
    return 0;
}
