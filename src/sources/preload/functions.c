/* Function entries, and exits with no payload, which a reader pairs by counting. */
#include "shared/span_role.h"
#include "sources/preload/function_hooks.h"
#include "sources/preload/quick_events.h"

#define PROVIDER "lttng_ust_cyg_profile_fast"

BUILTIN_EVENT(entered, CALL_ENTRY_EVENT, LEVEL_FUNCTION, BUILTIN_ADDRESS(addr));
BUILTIN_EVENT(left, CALL_EXIT_EVENT, LEVEL_FUNCTION);

#define HAS_QUICK_EVENTS ARCH_HAS_SEQUENCES

static inline uint64_t emit_entry(const void *function, const void *call_site)
{
    (void)call_site;
    if (is_surely_on(&entered) && write_address(&entered, function))
        return 0;
    return sillage_private_emit_entry(&entered, &(union sillage_value){(uintptr_t)function},
                                      function);
}

static inline void emit_exit(const void *function, const void *call_site, uint64_t verdict)
{
    (void)call_site;
    if (!is_surely_on(&left) || !write_bare(&left))
        sillage_private_emit_exit(&left, verdict, function);
}

#include "sources/preload/call_hooks.h"
#include "sources/preload/interpreted_calls.h"
#ifdef CAN_PATCH
#include "sources/patch/patched_calls.h"
#endif
