/* For the parts of the probe that add to an event, or need to know what filters made of it. */
#pragma once

#include "probe/encode.h"
#include "probe/site.h"
#include "probe/thread.h"

#if ARCH_WRITES_WORDS
#include "probe/direct_x86_64.h"
#else
#define write_direct(site, values) ((void)(values), false)
#endif

/* False, with nothing written, for any event that needs more than the one sequence. */
ALWAYS_INLINE bool emit_directly(const struct sillage_site *site, const union sillage_value *values)
{
    return __builtin_expect(!(LOAD(&site->plan, RELAXED) & PLAN_WORD_INDIRECT), 1) &&
           write_direct(site, values);
}

/* Records any event, and sets its `verdict` unless that is given. */
void emit_event(struct sillage_site *site, struct emitted_event *event);
