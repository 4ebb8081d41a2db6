/* A library for host.c. */
#include "counted.h"

static volatile int sink;

KEPT void plugin_step(void)
{
    sink++;
}

KEPT void plugin_run(int steps)
{
    while (steps--)
        plugin_step();
    sink++;
}

__attribute__((constructor)) static void plugin_start(void)
{
    plugin_step();
    sink++;
}
