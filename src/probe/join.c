#include "probe/join.h"

#include "probe/clearance.h"
#include "probe/environment.h"
#include "probe/private.h"
#include "probe/rendezvous.h"
#include "probe/thread.h"
#include "shared/ring/life.h"

#include <errno.h>

enum {
    NOT_STARTED,
    STARTING,
    READY,
    DORMANT, /* under a seccomp filter, until a tracer has cleared that */
    NO_REGISTRY,
};

static uint32_t state;
static __thread bool is_in_start __attribute__((tls_model("initial-exec")));

static bool join(void)
{
    int segment;

    process.registry = rendezvous(&segment);
    if (!process.registry)
        return false;
    life_set_landmark(segment);
    for (unsigned tracer = 0; tracer < TRACER_COUNT; tracer++)
        process.hinted_rules[tracer] = LOAD(&process.registry->rules[tracer], RELAXED);
    __atomic_add_fetch(&process.registry->programs_started, 1, __ATOMIC_RELAXED);

    madvise(&fork_page, sizeof fork_page, MADV_WIPEONFORK);
    threads_start();
    /* Its first call may ask the kernel, which a sandbox could forbid later. */
    rseq_area_of_thread();
    return true;
}

static uint32_t start(uint32_t from)
{
    if (from == NOT_STARTED && (is_switched_on("SILLAGE_OFF") || system_calls_forbidden))
        return NO_REGISTRY;
    if (from == NOT_STARTED && !clearance_obtain())
        return clearance_gate() ? DORMANT : NO_REGISTRY;
    return join() ? READY : NO_REGISTRY;
}

/* When a program wakes, all its threads come at once. A frozen one is waited for only once. */
static uint32_t await_starter(void)
{
    static uint64_t deadline;
    uint32_t found;

    CAS(&deadline, &(uint64_t){0}, clock_read(CLOCK_MONOTONIC_COARSE) + ARRIVAL_PATIENCE_NS,
        RELAXED, RELAXED);
    while ((found = LOAD(&state, ACQUIRE)) == STARTING &&
           clock_read(CLOCK_MONOTONIC_COARSE) < LOAD(&deadline, RELAXED)) {
    }
    return found;
}

bool process_is_ready(void)
{
    uint32_t found = LOAD(&state, ACQUIRE);

    if (found == READY || is_in_start)
        return found == READY;
    is_in_start = true;
    /* The dynamic loader may reach a traced malloc before libc has set the environment. */
    if (((found == NOT_STARTED && environ) ||
         (found == DORMANT && !LOAD(&system_calls_forbidden, ACQUIRE) && clearance_has_come())) &&
        CAS(&state, &found, STARTING, ACQUIRE, ACQUIRE)) {
        found = start(found);
        STORE(&state, found, RELEASE);
    }
    if (found == STARTING)
        found = await_starter();
    is_in_start = false;
    return found == READY;
}

bool process_is_dormant(void)
{
    return LOAD(&state, ACQUIRE) == DORMANT;
}

bool process_has_no_registry(void)
{
    return LOAD(&state, RELAXED) == NO_REGISTRY;
}

bool process_is_ready_after_fork(void)
{
    /* The thread that was starting the library is not in this process. */
    if (state == STARTING && !is_in_start)
        state = clearance_gate() ? DORMANT : NO_REGISTRY;
    return state == READY;
}

void sillage_private_make_system_calls(void (*work)(void *), void *argument)
{
    const int saved = errno;

    if (!system_calls_begin())
        return;
    if (process_is_ready())
        work(argument);
    system_calls_end();
    errno = saved;
}
