/*
 * A plain entry or exit under `record`, with no vector register, so that a patched function's
 * wrapper need save little. Each gives false, with nothing written, if the event needs any more.
 * The filters' verdict is 0 for each.
 */
#pragma once

#include "probe/call_events.h"

/* The rules have not changed since the event was found to be on. */
ALWAYS_INLINE bool is_surely_on(const struct sillage_site *site)
{
    const uint32_t token = LOAD(LOAD(&site->gate, RELAXED), RELAXED);

    return __builtin_expect(token && token == LOAD(&site->token, RELAXED), 1);
}

/* For a site that is surely on. */
#if ARCH_HAS_SEQUENCES
#define write_address sillage_private_write_address
#define write_bare sillage_private_write_bare
#define write_packed sillage_private_write_packed
#else
#define write_address(site, function) ((void)(function), false)
#define write_bare(site) false
#define write_packed(site, fields) ((void)(fields), false)
#endif

#define write_fields_quickly(site, fields) (is_surely_on(site) && write_packed(site, fields))
