/*
 * The restartable sequences that take a common event from its site to the commit. The C in this
 * comment is the specification of each processor's assembly.
 *
 *     plan = site->plan ^ this_thread.key;        an offset, if both have one generation
 *     if (plan is not a plain offset)
 *         go to its sieve if it has one, or fail;
 *     cycles = read_cycles();
 *   restartable, where a restart fails:
 *     if (this_thread.key != fork_page.key)       the binding is replaced, or this is a new child
 *         fail;
 *     route = this_thread.binding + plan;
 *     ring = &route->rings[cpu];                  fail if there is none
 *     time = cycles, scaled by ring->window;      fail if that is closed
 *     if (time < ring->last_time || time < ring->floor)
 *         fail;
 *     ring->last_time = time;                     (release)
 *     if ((ring->head & route->block_mask) > route->last_offset)
 *         fail;
 *     store the compact header;
 *     route->body: store the contexts, then each value as a whole word, or a string by vectors;
 *     ring->head += the record's size and 1;      (release; the commit)
 *
 * No presence is needed, as whoever frees a binding restarts every sequence first. A string ends
 * where its copy has a NUL, so it may change meanwhile. A failure has stored nothing that is read,
 * but for a `last_time` that no later record precedes.
 *
 * The assembly also defines sillage_site_emit() and sillage_site_emit_from(), which go to
 * emit_generally() on a failure, and the three sequences of probe/call_events.h.
 */
#pragma once

#include "probe/route.h"
#include "shared/ring/arch.h"

#pragma GCC visibility push(hidden)
void emit_generally(struct sillage_site *site, const union sillage_value *values,
                    const void *caller);

#if ARCH_HAS_SEQUENCES
/* False on a failure, which a plan with a sieve always is. */
bool write_directly(const struct sillage_site *site, const union sillage_value *values);
/* From `ring =` on, for a thread that is present and has a key, with contexts that may be anywhere.
 */
bool write_by_route(const struct event_route *route, const union sillage_value *values,
                    const void *contexts);
#else
#define write_directly(site, values) ((void)(site), (void)(values), false)
#define write_by_route(route, values, contexts) ((void)(route), (void)(values), false)
#endif
#pragma GCC visibility pop
