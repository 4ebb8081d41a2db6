/*
 * Loads a clock's plug-in into a tracer. This module has the soname of LTTng's library, so a
 * plug-in that was linked with that brings neither it nor the stand-in, with their threads, into
 * the tracer.
 */
#include "shared/plug_in_names.h"

#include <dlfcn.h>
#include <lttng/ust-clock.h>

SILLAGE_API const char *sillage_host_clock(const char *path, struct hosted_clock *clock)
{
    lttng_ust_clock_read64_function usual;
    lttng_ust_clock_freq_function frequency;
    lttng_ust_clock_uuid_function uuid;
    lttng_ust_clock_name_function name;
    lttng_ust_clock_description_function description;

    void *const library = dlopen(path, RTLD_LAZY);
    void (*const entry)(void) = library ? dlsym(library, CLOCK_PLUG_IN_ENTRY) : NULL;

    if (!entry)
        return dlerror();
    lttng_ust_trace_clock_get_read64_cb(&usual);
    entry();
    lttng_ust_trace_clock_get_read64_cb(&clock->read);
    if (clock->read == usual)
        return "it has enabled no clock";

    lttng_ust_trace_clock_get_freq_cb(&frequency);
    lttng_ust_trace_clock_get_uuid_cb(&uuid);
    lttng_ust_trace_clock_get_name_cb(&name);
    lttng_ust_trace_clock_get_description_cb(&description);
    clock->frequency = frequency();
    clock->name = name();
    clock->description = description();
    if (uuid(clock->uuid) != 0)
        clock->uuid[0] = '\0';
    return NULL;
}
