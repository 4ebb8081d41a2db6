#include "probe/plug_in_loader.h"

#include "probe/process.h"
#include "shared/plug_in_names.h"
#include "shared/ring/plug_ins.h"

#include <dlfcn.h>
#include <stdlib.h>

static char failure[sizeof((struct trouble *)0)->detail];

/* The end of the loader's message has the cause, and its start only more of the path. */
static void note_failure(const char *message)
{
    const size_t length = strlen(message), room = sizeof failure - 1;

    memcpy(failure, message + (length > room ? length - room : 0),
           (length > room ? room : length) + 1);
}

static void load(const char *variable, const char *entry_name)
{
    const char *path = secure_getenv(variable);

    if (!path || !*path)
        return;

    /* A reference to dlopen() itself would make every static link print a warning. */
    void *(*const open_library)(const char *, int) = dlsym(RTLD_DEFAULT, "dlopen");
    void *const library = open_library ? open_library(path, RTLD_NOW) : NULL;
    void (*const entry)(void) = library ? dlsym(library, entry_name) : NULL;

    if (entry)
        entry();
    else
        note_failure(open_library ? dlerror() ?: path : "it is linked statically");
}

void plug_ins_load(void)
{
    load(CLOCK_PLUG_IN_VARIABLE, CLOCK_PLUG_IN_ENTRY);
    load(CPU_PLUG_IN_VARIABLE, CPU_PLUG_IN_ENTRY);
}

void plug_ins_check(struct bound_channel *bound)
{
    const struct rules_channel *channel = bound->published;
    const bool is_wanted = channel->flags & CHANNEL_HAS_PLUG_IN_CLOCK;
    const bool is_there = LOAD(&plug_ins.read_clock, RELAXED);
    /* Triggers and maps go by the machine's clock. */
    const bool makes_trace =
        !(channel->flags & CHANNEL_IS_URGENT) && !channel->geometry.map_capacity;

    if (makes_trace && (*failure || is_wanted != is_there) &&
        is_first_trouble(bound, TROUBLE_PLUG_IN))
        process_report(TROUBLE_PLUG_IN, channel->serial,
                       *failure    ? PLUG_IN_NOT_LOADED
                       : is_wanted ? PLUG_IN_ONLY_IN_TRACER
                                   : PLUG_IN_ONLY_IN_PROGRAM,
                       failure);
}
