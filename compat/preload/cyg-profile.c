/* Function entries and exits that each say which function they are of, and who called it. */
#include "sources/preload/function_hooks.h"

#define PROVIDER "lttng_ust_cyg_profile"

BUILTIN_EVENT(entered, PROVIDER ":func_entry", LEVEL_FUNCTION, BUILTIN_ADDRESS(addr),
              BUILTIN_ADDRESS(call_site));
BUILTIN_EVENT(left, PROVIDER ":func_exit", LEVEL_FUNCTION, BUILTIN_ADDRESS(addr),
              BUILTIN_ADDRESS(call_site));

/* Both have the same fields, so a filter needs no help to judge them alike. */
static inline uint64_t emit_entry(const void *function, const void *call_site)
{
    sillage_site_emit_from(
        &entered, (union sillage_value[]){{(uintptr_t)function}, {(uintptr_t)call_site}}, function);
    return 0;
}

static inline void emit_exit(const void *function, const void *call_site, uint64_t verdict)
{
    (void)verdict;
    sillage_site_emit_from(
        &left, (union sillage_value[]){{(uintptr_t)function}, {(uintptr_t)call_site}}, function);
}

#define HAS_QUICK_EVENTS false

#include "sources/preload/call_hooks.h"
