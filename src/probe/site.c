/* Registration, and the slow half of the test of a gate. */
#include "probe/site.h"

#include "probe/bounds.h"
#include "probe/clearance.h"
#include "probe/join.h"
#include "probe/marks.h"
#include "probe/planner.h"
#include "probe/program_entry.h"
#include "probe/state_hooks.h"
#include "probe/thread.h"
#include "probe/thread_names.h"

#include <errno.h>

#define NOT_LISTED UINT32_MAX

static const uint32_t closed_for_good;
static struct catalog_share share_of_registry;

/* The site's gate is published first, so whoever sees the id also sees the gate. */
static void register_as(struct sillage_site *site, bool is_state)
{
    const struct sillage_description *description = site->description;
    const uint32_t *gate = &closed_for_good;
    const uint32_t *before = LOAD(&site->gate, ACQUIRE);
    uint32_t registry_id = NOT_LISTED;

    if (!process_is_ready()) {
        /* The swap fails if the program has woken since, and another thread has registered it. */
        if (process_is_dormant() && before != clearance_gate())
            CAS(&site->gate, &before, is_state ? &state_gate : clearance_gate(), RELEASE, RELAXED);
        if (!process_has_no_registry())
            return;
    } else if (description_is_valid(description)) {
        const uint32_t id =
            catalog_add(&process.registry->catalog, description, mark_family(description),
                        &share_of_registry, process.registry->gates);

        if (is_state)
            mark_forbid(description);
        if (id == CATALOG_FULL) {
            gate = registry_take_spare_gate(process.registry);
        } else {
            gate = &process.registry->gates[id];
            registry_id = id + 1;
            program_entry_add_event(id);
        }
    } else {
        process_report(TROUBLE_DESCRIPTION, 0, 0,
                       description && description->name ? description->name : "");
    }
    STORE(&site->gate, is_state ? &state_gate : gate, RELAXED);
    STORE(&site->registry_id, registry_id, RELEASE);
}

static void register_site(struct sillage_site *site)
{
    register_as(site, (process_is_ready() || process_is_dormant()) && state_claims(site));
}

void site_register_plainly(struct sillage_site *site)
{
    register_as(site, false);
}

void sillage_register(struct sillage_site *const *sites, size_t count)
{
    const int saved = errno;

    for (size_t index = 0; index < count; index++) {
        const uint32_t id = sites[index] ? LOAD(&sites[index]->registry_id, ACQUIRE) : NOT_LISTED;

        if (!id)
            register_site(sites[index]);
        else if (id != NOT_LISTED)
            program_entry_add_event(id - 1);
    }
    errno = saved;
}

void sillage_unregister(struct sillage_site *const *sites, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        const uint32_t id = sites[index] ? LOAD(&sites[index]->registry_id, ACQUIRE) : NOT_LISTED;

        if (id && id != NOT_LISTED)
            program_entry_remove_event(id - 1);
    }
}

static void catch_thread_up(const struct binding *binding)
{
    const bool was_catching_up = this_thread.is_catching_up;

    /* First, or a sequence that a handler has interrupted could take this binding for the last. */
    process_raise_key(binding->generation);
    STORE(&this_thread.is_catching_up, true, RELAXED);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    thread_forget_binding();
    if (this_thread.epoch != binding->epoch) {
        context_after_fork(&this_thread.contexts);
        this_thread.epoch = binding->epoch;
        thread_names_note_self();
    }
    this_thread.area = this_thread.vfork_depth ? &no_rseq_area : rseq_area_of_thread();
    this_thread.unrecorded_wait_ns = 0;
    this_thread.contexts_expire = 0;
    thread_need_contexts(binding->context_bits);
    this_thread.binding = binding;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    this_thread.generation = binding->generation;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    STORE(&this_thread.is_catching_up, was_catching_up, RELAXED);
    thread_update_key();
}

const struct site_plan *site_plan(struct sillage_site *site, bool *is_new)
{
    for (struct binding *binding; (binding = binding_current());) {
        const uint64_t word = LOAD(&site->plan, ACQUIRE);

        if (this_thread.generation != binding->generation) {
            catch_thread_up(binding);
            /* This thread may have made the binding, and another the plan. */
            *is_new = true;
        }
        if (plan_word_is_for(word, binding))
            return plan_at(word, binding);

        const struct site_plan *plan = plan_make(binding, site->description);
        *is_new = true;
        if (plan) {
            const uint32_t flags = plan->is_direct   ? 0
                                   : plan->has_sieve ? PLAN_WORD_SIEVED
                                                     : PLAN_WORD_INDIRECT;

            STORE(&site->plan,
                  generation_key(binding->generation) | flags |
                      ((const char *)plan - (char *)binding),
                  RELEASE);
            return plan;
        }
        if (!binding_outgrow(binding)) {
            process_report(TROUBLE_MEMORY, 0, ENOMEM, site->description->name);
            break;
        }
    }
    return NULL;
}

static void close_gate(uint32_t *gate, uint32_t token)
{
    if (gate != &process.registry->spare_gates[REGISTRY_SPARE_GATES])
        CAS(gate, &token, 0, RELAXED, RELAXED);
}

/*
 * A site that only other processes record never notes the token. So it asks again each time, and
 * a child that is tracked, unlike its parent, finds out.
 */
static bool refresh(struct sillage_site *site)
{
    uint32_t *const gate = (uint32_t *)LOAD(&site->gate, RELAXED);
    /* Acquire: the rules that are read next are at least those for which this token stands. */
    uint32_t token = LOAD(gate, ACQUIRE);

    if (!token)
        return false;

    const struct mark_reading mark = mark_read(site->description);
    /* Callers look no further than the slot if that has the token which the site has noted. */
    const uint32_t settled = token == GATE_NEWBORN ? mark_settled_token(&mark) : 0;
    if (settled && CAS(gate, &token, settled, ACQUIRE, ACQUIRE))
        token = settled;
    if (!token)
        return false;
    /* So a program that has never been traced makes no system call once it has started. */
    if (LOAD(&process.binding, RELAXED) == &no_binding && !process_has_rules()) {
        mark_place(&mark, site->description, &no_binding);
        close_gate(gate, token);
        return false;
    }

    struct presence *const presence = thread_presence();
    const uint32_t depth = thread_enter(presence);
    bool is_new = false;
    const struct site_plan *plan = site_plan(site, &is_new);
    const struct binding *binding = LOAD(&process.binding, SEQ_CST);
    const bool is_on = plan && binding_admits(binding, plan);

    if (is_on)
        bounds_update(site->description, plan, gate, token);
    if (LOAD(&site->token, RELAXED) != (is_on ? token : 0))
        STORE(&site->token, is_on ? token : 0, RELEASE);
    if (!is_on && plan && !plan->keeps_gate_open && !LOAD(&binding->is_outdated, RELAXED)) {
        if (!binding->lacks_rules)
            mark_place(&mark, site->description, binding);
        close_gate(gate, token);
    }
    thread_leave(presence, depth);
    if (is_new)
        binding_settle();
    return is_on;
}

int sillage_site_refresh(struct sillage_site *site)
{
    const int saved = errno;

    if (!LOAD(&site->registry_id, ACQUIRE))
        register_site(site);

    const bool is_registered = LOAD(&site->registry_id, ACQUIRE), is_state = site_is_state(site);
    if (is_state && is_registered && process_has_rules())
        binding_update();

    const bool is_on = is_state || (is_registered && refresh(site));
    errno = saved;
    return is_on;
}
