/* Finds the program's own call that led to a wrapper, through allocators and runtimes. */
#pragma once

#include "probe/builtin.h"
#include "probe/own_stack.h"
#include "sources/preload/announce.h"
#include "sources/preload/next.h"

#include <unistd.h>

/* Where a wrapper was called from. */
struct call_origin {
    const void *return_address;
};

/* In the wrapper itself, which must not return before this is used. */
#define CALL_ORIGIN (&(struct call_origin){__builtin_return_address(0)})

/*
 * A return address, which traces have been told how to name. NULL for what a runtime does for
 * itself as it is loaded, such as the reserve that libstdc++ keeps for exceptions and never frees.
 */
const void *call_site_find(const struct call_origin *origin, const struct unwind_cursor *here);

/*
 * As BUILTIN_EMIT(). The loader calls wrappers before any library can run; once libc has set the
 * environment they all can, although the constructors of the program's libraries come before ours.
 */
#define EMIT_FROM(origin, site, ...)                                             \
    do {                                                                         \
        if (wrappers_may_record() && sillage_site_enabled(site))                 \
            emit_from(origin, site, (const union sillage_value[]){__VA_ARGS__}); \
    } while (0)

/* Inline, so that a walk of the stack starts as near to the program as it can. */
static inline __attribute__((always_inline)) void emit_from(const struct call_origin *origin,
                                                            struct sillage_site *site,
                                                            const union sillage_value *values)
{
    struct unwind_cursor here;

    unwind_cursor_here(&here);

    const void *caller = call_site_find(origin, &here);
    if (caller)
        sillage_private_emit_above(site, values, caller, &here);
}

extern __attribute__((visibility("hidden"))) bool wrappers_are_started;

static inline bool wrappers_may_record(void)
{
    return __builtin_expect(wrappers_are_started, true) || environ;
}
