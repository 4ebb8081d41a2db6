/* What LTTng's tracepoints, and the stand-in's watcher, have to tell the tracers through the
 * registry. */
#include "probe/private.h"
#include "probe/process.h"
#include "shared/ring/futex.h"
#include "shared/ring/layout.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>

/* Guarded by the stand-in's lock. */
static struct watcher_place *place;
static bool is_occupied;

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

void sillage_private_report_refusal(const char *name, int cause)
{
    const int saved = errno;

    if (process_is_ready())
        process_report(TROUBLE_DESCRIPTION, 0, cause, name);
    errno = saved;
}
