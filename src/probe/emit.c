/* The path of an event, from the most common case outwards. */
#include "probe/emit.h"

#include "probe/call_events.h"
#include "probe/map_updates.h"
#include "probe/own_stack.h"
#include "probe/span_filter.h"
#include "probe/state_hooks.h"
#include "shared/filter/runtime.h"

#include <errno.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)

/* While a direct plan's ring is full, its sequence would only read the clock in vain. */
ALWAYS_INLINE bool is_discarded(const struct site_plan *plan, const struct target *target)
{
    if (!ring_discard_if_full(&target->writer, this_thread.area))
        return false;
    if (plan->is_direct)
        this_thread.key = NO_KEY;
    return true;
}

static void record(const struct site_plan *plan, const struct target *target,
                   const struct emitted_event *event)
{
    if (target->has_route && !needs_encoder(event) && this_thread.key != NO_KEY &&
        write_by_route(&target->route, event->values, &this_thread.contexts))
        return;
    /* A trigger numbers even the records that it loses, and state has a lane set aside. */
    if (target->is_urgent || event->is_state || !is_discarded(plan, target))
        encode_and_write(plan, target, event);
}

static bool accepts(const struct linked_filter *filter, const struct emitted_event *event)
{
    for (; filter; filter = filter->next) {
        if (filter_accepts(filter->program, event->values, &this_thread.contexts, event->caller))
            return true;
    }
    return false;
}

/* A span or a call is kept or dropped whole, by what the filters make of its beginning. */
static bool passes_filters(const struct site_plan *plan, const struct target *target,
                           struct emitted_event *event)
{
    const bool is_half = plan->span.kind == SPAN_HALVES || plan->span.kind == SPAN_ASYNC;

    if (target->follows_beginning && event->has_verdict)
        return (event->verdict & target->mark) == target->mark;
    if (target->follows_beginning && is_half) {
        const enum span_fate fate = span_filter_end(target->span_key, event);

        return fate == SPAN_UNKNOWN ? accepts(target->filters, event) : fate == SPAN_KEPT;
    }

    const bool is_accepted = accepts(target->filters, event);
    if (is_half && plan->span.begins)
        span_filter_begin(target->span_key, event, is_accepted);
    if (is_accepted && !event->has_verdict)
        event->verdict |= target->mark;
    return is_accepted;
}

static void follow_plan(const struct site_plan *plan, struct emitted_event *event)
{
    if (this_thread.key == NO_KEY)
        thread_update_key();
    if (plan->context_bits)
        thread_need_contexts(plan->context_bits);
    for (const struct target *target = &plan->first; target; target = target->next) {
        if (event->only_channel && event->only_channel != target->channel->published->serial)
            continue;
        if (target->map) {
            map_target_apply(target->map, event);
            continue;
        }
        if (target->is_filtered && !passes_filters(plan, target, event)) {
            event->was_rejected = true;
            continue;
        }
        event->was_taken = true;
        record(plan, target, event);
    }
}

__attribute__((noinline)) static void emit_planned(const struct sillage_site *site,
                                                   const union sillage_value *values,
                                                   const void *caller, const struct site_plan *plan,
                                                   uint32_t depth)
{
    if (plan->has_targets)
        follow_plan(plan, &(struct emitted_event){site->description, values, .caller = caller});
    thread_leave(this_thread.presence, depth);
}

__attribute__((noinline, cold)) static void plan_and_emit(struct sillage_site *site,
                                                          struct emitted_event *event)
{
    const int saved = errno;

    /* This registers the site if need be, and puts a state dump that is due before the event. */
    const bool is_on = sillage_site_refresh(site);

    if (site_is_state(site)) {
        state_record(event);
    } else if (is_on) {
        struct presence *const presence = thread_presence();
        const uint32_t depth = thread_enter(presence);
        bool is_new = false;
        const struct site_plan *plan = site_plan(site, &is_new);

        if (plan && plan->has_targets)
            follow_plan(plan, event);
        thread_leave(presence, depth);
        if (is_new)
            binding_settle();
    }
    errno = saved;
}

__attribute__((noinline, cold)) static void
emit_unplanned(struct sillage_site *site, const union sillage_value *values, const void *caller)
{
    plan_and_emit(site, &(struct emitted_event){site->description, values, .caller = caller});
}

/* NULL unless the site, the thread and the binding are all up to date. */
ALWAYS_INLINE const struct site_plan *current_plan(const struct sillage_site *site)
{
    const struct binding *binding = LOAD(&process.binding, ACQUIRE);
    const uint64_t word = LOAD(&site->plan, ACQUIRE);

    if (LIKELY(plan_word_is_for(word, binding)) &&
        LIKELY(this_thread.generation == binding->generation) &&
        LIKELY(LOAD(&fork_page.epoch, RELAXED) == binding->epoch))
        return plan_at(word, binding);
    return NULL;
}

void emit_event(struct sillage_site *site, struct emitted_event *event)
{
    struct presence *const presence = this_thread.presence;

    if (LIKELY(presence)) {
        const uint32_t depth = thread_enter(presence);
        const struct site_plan *plan = current_plan(site);

        if (plan && plan->has_targets &&
            (!plan->is_direct || event->is_state || !is_discarded(plan, &plan->first)))
            follow_plan(plan, event);
        thread_leave(presence, depth);
        if (plan)
            return;
    }
    plan_and_emit(site, event);
}

/* Every call here is a tail call, so that the common case saves few registers. */
void emit_generally(struct sillage_site *site, const union sillage_value *values,
                    const void *caller)
{
    struct presence *const presence = this_thread.presence;

    if (LIKELY(presence)) {
        const uint32_t depth = thread_enter(presence);
        const struct site_plan *plan = current_plan(site);

        if (LIKELY(plan)) {
            if (plan->is_direct ? is_discarded(plan, &plan->first)
                : plan->only_count
                    ? map_target_count(plan->only_count)
                    : plan->only_filter && filter_plainly_rejects(plan->only_filter, values))
                thread_leave(presence, depth);
            else
                emit_planned(site, values, caller, plan, depth);
            return;
        }
        thread_leave(presence, depth);
    }
    emit_unplanned(site, values, caller);
}

#if !ARCH_HAS_SEQUENCES
void sillage_site_emit(struct sillage_site *site, const union sillage_value *values)
{
    emit_generally(site, values, __builtin_return_address(0));
}

void sillage_site_emit_from(struct sillage_site *site, const union sillage_value *values,
                            const void *caller)
{
    emit_generally(site, values, caller);
}
#endif

void sillage_private_emit_above(struct sillage_site *site, const union sillage_value *values,
                                const void *caller, const struct unwind_cursor *origin)
{
    if (!write_directly(site, values))
        emit_event(site, &(struct emitted_event){site->description, values, .caller = caller,
                                                 .origin = origin});
}

uint64_t sillage_private_emit_entry(struct sillage_site *site, const union sillage_value *values,
                                    const void *caller)
{
    if (write_directly(site, values))
        return 0;

    struct emitted_event event = {site->description, values, .caller = caller};
    emit_event(site, &event);
    return event.verdict;
}

void sillage_private_emit_exit(struct sillage_site *site, uint64_t verdict, const void *caller)
{
    static const union sillage_value no_values[1];

    sillage_private_emit_result(site, no_values, verdict, caller);
}

void sillage_private_emit_result(struct sillage_site *site, const union sillage_value *values,
                                 uint64_t verdict, const void *caller)
{
    if (!write_directly(site, values))
        emit_event(site, &(struct emitted_event){site->description, values, caller,
                                                 .verdict = verdict, .has_verdict = true});
}
