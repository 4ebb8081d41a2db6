/*
 * A plug-in for both the clock and the CPU. As a simulator would, it keeps their values in a file,
 * so that the program and the tracer see the same.
 */
#include "simulator.h"

#include <lttng/ust-clock.h>
#include <lttng/ust-getcpu.h>

static volatile struct simulation *simulation;

static uint64_t read_clock(void)
{
    /* An allocation is an event too, under `record --malloc`. */
    void *volatile scratch = malloc(1);

    free(scratch);
    return simulation->time;
}

static uint64_t frequency(void)
{
    return simulation->frequency;
}

static const char *name(void)
{
    return "toy clock";
}

static const char *description(void)
{
    return "A \"simulated\" clock";
}

static int read_cpu(void)
{
    return (int)simulation->cpu;
}

void lttng_ust_clock_plugin_init(void)
{
    simulation = map_simulation();
    if (lttng_ust_trace_clock_set_read64_cb(read_clock) ||
        lttng_ust_trace_clock_set_freq_cb(frequency) || lttng_ust_trace_clock_set_name_cb(name) ||
        lttng_ust_trace_clock_set_description_cb(description) ||
        lttng_ust_enable_trace_clock_override())
        abort();
}

void lttng_ust_getcpu_plugin_init(void)
{
    simulation = map_simulation();
    lttng_ust_getcpu_override(read_cpu);
}
