/* The path of an event, from the most common case outwards. */
#include "filter/runtime.h"
#include "probe/encode.h"
#include "probe/site.h"
#include "probe/thread.h"

#include <errno.h>

#if ARCH_WRITES_WORDS
#include "probe/direct_x86_64.h"
#else
#define write_direct(site, values) false
#endif

#define LIKELY(condition) __builtin_expect(!!(condition), 1)

ALWAYS_INLINE bool write_words(const struct target *target, const union sillage_value *values)
{
    return ring_write_words(&target->route, this_thread.area, &this_thread.contexts, values);
}

static bool accepts(const struct linked_filter *filter, const struct event *event)
{
    for (; filter; filter = filter->next) {
        if (filter_accepts(filter->program, event->values, &this_thread.contexts, event->caller))
            return true;
    }
    return false;
}

static void follow_plan(const struct plan *plan, const struct event *event)
{
    if (plan->context_bits)
        thread_need_contexts(plan->context_bits);
    for (const struct target *target = &plan->first; target; target = target->next) {
        if ((!target->filters || accepts(target->filters, event)) &&
            !(target->has_shape && write_words(target, event->values)))
            encode_and_write(plan, target, event);
    }
}

__attribute__((noinline)) static void emit_planned(const struct sillage_site *site,
                                                   const union sillage_value *values,
                                                   const void *caller, const struct plan *plan,
                                                   uint32_t depth)
{
    if (plan->has_targets)
        follow_plan(plan, &(struct event){site->description, values, caller});
    thread_leave(this_thread.presence, depth);
}

__attribute__((noinline, cold)) static void
emit_unplanned(struct sillage_site *site, const union sillage_value *values, const void *caller)
{
    const int saved = errno;

    /* This registers the site if need be, and puts a state dump that is due before the event. */
    if (sillage_site_refresh(site)) {
        struct presence *const presence = thread_presence();
        const uint32_t depth = thread_enter(presence);
        bool is_new = false;
        const struct plan *plan = site_plan(site, &is_new);

        if (plan && plan->has_targets)
            follow_plan(plan, &(struct event){site->description, values, caller});
        thread_leave(presence, depth);
        if (is_new)
            binding_settle();
    }
    errno = saved;
}

/* Every call here is a tail call, so that the common case saves few registers. */
__attribute__((noinline)) static void emit(struct sillage_site *site,
                                           const union sillage_value *values, const void *caller)
{
    struct presence *const presence = this_thread.presence;

    if (LIKELY(presence)) {
        const uint32_t depth = thread_enter(presence);
        const struct binding *binding = LOAD(&process.binding, ACQUIRE);
        const uint64_t word = LOAD(&site->plan, ACQUIRE);

        if (LIKELY(plan_word_is_for(word, binding)) &&
            LIKELY(this_thread.generation == binding->generation) &&
            LIKELY(LOAD(&process.page->epoch, RELAXED) == binding->epoch)) {
            const struct plan *plan = plan_at(word, binding);

            if ((!ARCH_WRITES_WORDS && LIKELY(plan->is_direct) &&
                 LIKELY(write_words(&plan->first, values))) ||
                (plan->only_filter && filter_plainly_rejects(plan->only_filter, values)))
                thread_leave(presence, depth);
            else
                emit_planned(site, values, caller, plan, depth);
            return;
        }
        thread_leave(presence, depth);
    }
    emit_unplanned(site, values, caller);
}

ALWAYS_INLINE bool is_indirect(const struct sillage_site *site)
{
    return __builtin_expect((LOAD(&site->plan, RELAXED) & PLAN_WORD_INDIRECT) != 0, 0);
}

void sillage_site_emit(struct sillage_site *site, const union sillage_value *values)
{
    if (is_indirect(site) || !write_direct(site, values))
        emit(site, values, __builtin_return_address(0));
}

void sillage_site_emit_from(struct sillage_site *site, const union sillage_value *values,
                            const void *caller)
{
    /* The sequence leaves no register free, and one store costs less than saving another. */
    const void *volatile kept_caller = caller;

    if (is_indirect(site) || !write_direct(site, values))
        emit(site, values, kept_caller);
}
