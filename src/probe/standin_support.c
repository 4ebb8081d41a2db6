/* How Sillage's other libraries wait for new rules, and report to tracers: see private.h. */
#include "probe/join.h"
#include "probe/private.h"
#include "shared/clearance.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>

/* Guarded by the stand-in's lock. */
static struct watcher_place *place;
static bool is_occupied;

static const uint32_t *change_counter(void)
{
    static uint32_t never;

    return process_is_ready() ? &process.registry->changes : &never;
}

void sillage_private_interrupt_wait(void)
{
    const int saved = errno;

    futex_wake(change_counter());
    errno = saved;
}

uint32_t sillage_private_wait_for_change(uint32_t seen, int timeout_ms)
{
    const int saved = errno;
    const uint32_t *changes = change_counter();

    /* A tracer that clears a dormant program has no way to wake its threads. */
    if (process_is_dormant() && (unsigned)timeout_ms > CLEARANCE_LOOK_NS / 1000000)
        timeout_ms = CLEARANCE_LOOK_NS / 1000000;
    if (timeout_ms)
        futex_wait(changes, seen, timeout_ms < 0 ? WAIT_FOREVER : timeout_ms * UINT64_C(1000000));
    errno = saved;
    return LOAD(changes, ACQUIRE);
}

void sillage_private_expect_watcher(void)
{
    const uint32_t change = sillage_private_wait_for_change(0, 0);

    is_occupied = false;
    place = process_is_ready() && !system_calls_forbidden
                ? watcher_claim(&process.registry->watchers, change)
                : NULL;
}

/* A report has the name of the thread that makes it, and the watcher's says nothing. */
static const char *program_name(void)
{
    const char *path = (const char *)getauxval(AT_EXECFN) ?: "", *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

void sillage_private_confirm_change(uint32_t change, bool has_switched_on)
{
    bool is_late = false;

    if (place && !is_occupied) {
        is_occupied = watcher_occupy(place);
        is_late = !is_occupied;
    }
    if (!is_occupied) {
        sillage_private_expect_watcher();
        is_occupied = place && watcher_occupy(place);
    }
    if (is_occupied) {
        STORE(&place->applied, change, SEQ_CST);
        is_late |= __atomic_exchange_n(&place->is_overdue, false, __ATOMIC_RELAXED);
    }
    if (is_late && has_switched_on)
        process_report(TROUBLE_LATE_WATCHER, 0, 0, program_name());
}

__attribute__((destructor)) static void withdraw_watcher(void)
{
    struct watcher_place *claimed = LOAD(&place, RELAXED);

    if (claimed && !LOAD(&is_occupied, RELAXED))
        watcher_withdraw(claimed);
}

static void report(enum trouble_kind kind, int cause, const char *detail)
{
    const int saved = errno;

    if (process_is_ready())
        process_report(kind, 0, cause, detail);
    errno = saved;
}

void sillage_private_report_refusal(const char *name, int cause)
{
    report(TROUBLE_DESCRIPTION, cause, name);
}

void sillage_private_report_unpatched(int cause)
{
    report(TROUBLE_UNPATCHED, cause, "");
}

void sillage_private_report_static(const char *name)
{
    report(TROUBLE_UNPATCHED, ELIBACC, name);
}
