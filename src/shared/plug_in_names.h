/* How programs and tracers find LTTng's plug-ins, and what a tracer learns of a clock. */
#pragma once

#include <stdint.h>

#define CLOCK_PLUG_IN_VARIABLE "LTTNG_UST_CLOCK_PLUGIN"
#define CLOCK_PLUG_IN_ENTRY "lttng_ust_clock_plugin_init"
#define CPU_PLUG_IN_VARIABLE "LTTNG_UST_GETCPU_PLUGIN"
#define CPU_PLUG_IN_ENTRY "lttng_ust_getcpu_plugin_init"

/* The `number` of a TROUBLE_PLUG_IN. */
enum plug_in_trouble {
    PLUG_IN_NOT_LOADED = 1, /* `detail` says why */
    PLUG_IN_ONLY_IN_TRACER,
    PLUG_IN_ONLY_IN_PROGRAM,
};

struct hosted_clock {
    uint64_t (*read)(void);
    uint64_t frequency;
    const char *name, *description;
    char uuid[40]; /* or "" */
};

/* A tracer has a clock's plug-in loaded by this module. It gives NULL, or why it could not. */
#define CLOCK_HOST_MODULE "libclock-host.so"
const char *sillage_host_clock(const char *path, struct hosted_clock *clock);
