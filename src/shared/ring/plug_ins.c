#include "shared/ring/plug_ins.h"

#include "shared/ring/layout.h"

#include <errno.h>
#include <sched.h>

enum {
    /*
     * A plug-in may itself be traced, as when it allocates, and would then be asked without end.
     * The second level is for a signal handler that interrupts the first.
     */
    DEEPEST_NESTING = 2,
};

struct plug_ins plug_ins;

static __thread unsigned nesting __attribute__((tls_model("initial-exec")));

uint64_t plug_in_time(void)
{
    uint64_t (*const read_clock)(void) = LOAD(&plug_ins.read_clock, ACQUIRE);

    if (!read_clock || nesting >= DEEPEST_NESTING)
        return 0;

    const int saved = errno;
    nesting++;

    const uint64_t time = read_clock();
    nesting--;
    errno = saved;
    return time;
}

int current_cpu(void)
{
    int (*const read_cpu)(void) = LOAD(&plug_ins.read_cpu, ACQUIRE);
    const int saved = errno;
    int cpu;

    if (read_cpu && nesting < DEEPEST_NESTING) {
        nesting++;
        cpu = read_cpu();
        nesting--;
    } else {
        cpu = sched_getcpu();
    }
    errno = saved;
    return cpu;
}
