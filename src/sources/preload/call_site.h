/* Finds the program's own call that led to a wrapper, through allocators and runtimes. */
#pragma once

#include "probe/builtin.h"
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
const void *call_site_find(const struct call_origin *origin);

/*
 * As BUILTIN_EMIT(). The loader calls wrappers before any library can run; once libc has set the
 * environment they all can, although the constructors of the program's libraries come before ours.
 */
#define EMIT_FROM(origin, site, ...)                                                             \
    do {                                                                                         \
        const void *caller_ =                                                                    \
            wrappers_may_record() && sillage_site_enabled(site) ? call_site_find(origin) : NULL; \
                                                                                                 \
        if (caller_)                                                                             \
            sillage_site_emit_from(site, (const union sillage_value[]){__VA_ARGS__}, caller_);   \
    } while (0)

extern __attribute__((visibility("hidden"))) bool wrappers_are_started;

static inline bool wrappers_may_record(void)
{
    return __builtin_expect(wrappers_are_started, true) || environ;
}
