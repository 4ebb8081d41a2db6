/* Function entries and exits that each say which function they are of, and who called it. */
#include "announce.h"
#include "function_hooks.h"

BUILTIN_EVENT(entered, "lttng_ust_cyg_profile:func_entry", LEVEL_FUNCTION, BUILTIN_ADDRESS(addr),
              BUILTIN_ADDRESS(call_site));
BUILTIN_EVENT(left, "lttng_ust_cyg_profile:func_exit", LEVEL_FUNCTION, BUILTIN_ADDRESS(addr),
              BUILTIN_ADDRESS(call_site));

__attribute__((constructor)) static void start(void)
{
    BUILTIN_REGISTER(&entered, &left);
}

void __cyg_profile_func_enter(void *function, void *call_site)
{
    EMIT_ABOUT(function, &entered, function, {(uintptr_t)function}, {(uintptr_t)call_site});
}

void __cyg_profile_func_exit(void *function, void *call_site)
{
    EMIT_ABOUT(function, &left, function, {(uintptr_t)function}, {(uintptr_t)call_site});
}
