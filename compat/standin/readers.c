/* The read side of LTTng's RCU, which brackets every prebuilt tracepoint. */
#include "standin/readers.h"

/* These are found by name, so no header of ours declares them. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#define ALSO_CALLED(name, original) \
    SILLAGE_API __typeof__(original) name __attribute__((alias(#original)))

__thread struct grace_slot *lttng_ust_urcu_reader __attribute__((tls_model("initial-exec")));

/* Inlined readers start their count from this word, and skip their barrier if we supply it. */
SILLAGE_API unsigned long lttng_ust_urcu_gp[16]
    __attribute__((aligned(128))) = {GRACE_INLINE_ENTRY};
SILLAGE_API int lttng_ust_urcu_has_sys_membarrier = 1;

SILLAGE_API void lttng_ust_urcu_register(void)
{
    if (!lttng_ust_urcu_reader)
        grace_claim(&lttng_ust_urcu_reader);
}
ALSO_CALLED(lttng_ust_urcu_register_thread, lttng_ust_urcu_register);

__attribute__((noinline, cold)) static void enter_first(const void *frame)
{
    grace_enter_slot(grace_claim(&lttng_ust_urcu_reader), frame);
}

/* As grace_enter(), but with a tail call, so that it needs no frame. */
SILLAGE_API void lttng_ust_tp_rcu_read_lock(void)
{
    if (lttng_ust_urcu_reader)
        grace_enter_slot(lttng_ust_urcu_reader, __builtin_dwarf_cfa());
    else
        enter_first(__builtin_dwarf_cfa());
}
ALSO_CALLED(lttng_ust_urcu_read_lock, lttng_ust_tp_rcu_read_lock);
ALSO_CALLED(tp_rcu_read_lock_bp, lttng_ust_tp_rcu_read_lock);

SILLAGE_API void lttng_ust_tp_rcu_read_unlock(void)
{
    grace_leave(&lttng_ust_urcu_reader);
}
ALSO_CALLED(lttng_ust_urcu_read_unlock, lttng_ust_tp_rcu_read_unlock);
ALSO_CALLED(tp_rcu_read_unlock_bp, lttng_ust_tp_rcu_read_unlock);

/* The caller has loaded the pointer, and what it reads next depends on that load. */
SILLAGE_API void *lttng_ust_tp_rcu_dereference_sym(void *pointer)
{
    return pointer;
}
ALSO_CALLED(lttng_ust_rcu_dereference_sym, lttng_ust_tp_rcu_dereference_sym);
ALSO_CALLED(tp_rcu_dereference_sym_bp, lttng_ust_tp_rcu_dereference_sym);
