#include "probe/late_start.h"

#include "probe/binder.h"
#include "probe/clearance.h"
#include "probe/join.h"
#include "probe/private.h"
#include "probe/thread.h"

enum {
    /* For other threads to finish the events that they are writing to the old buffers. */
    MOST_YIELDS = 20
};

bool sillage_private_join_late(uint32_t filters, uint32_t verdict)
{
    if (filters)
        clearance_accept(verdict, filters);
    return process_is_ready();
}

/* It must not sleep: that would make the kernel forget how much of the thread's own sleep is left.
 */
static void follow_rules(void *unused)
{
    (void)unused;
    binding_update();
    for (int yields = 0; yields < MOST_YIELDS && binding_has_retired(); yields++) {
        syscall(SYS_sched_yield);
        binding_settle();
    }
}

void sillage_private_follow_rules(void)
{
    sillage_private_make_system_calls(follow_rules, NULL);
}
