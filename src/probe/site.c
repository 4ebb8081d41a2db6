/* Registration, and the slow half of the test of a gate. */
#include "probe/site.h"

#include "probe/clearance.h"
#include "probe/listing.h"
#include "probe/thread.h"

#include <errno.h>

#define NOT_LISTED UINT32_MAX

static const uint32_t closed_for_good;
static struct catalog_share share_of_registry;

/* The site's gate is published first, so whoever sees the id also sees the gate. */
static void register_site(struct sillage_site *site)
{
    const struct sillage_description *description = site->description;
    const uint32_t *gate = &closed_for_good;
    const uint32_t *before = LOAD(&site->gate, ACQUIRE);
    uint32_t registry_id = NOT_LISTED;

    if (!process_is_ready()) {
        /* The swap fails if the program has woken since, and another thread has registered it. */
        if (process_is_dormant() && before != clearance_gate())
            __atomic_compare_exchange_n(&site->gate, &before, clearance_gate(), false,
                                        __ATOMIC_RELEASE, __ATOMIC_RELAXED);
        if (!process_has_no_registry())
            return;
    } else if (description_is_valid(description)) {
        const uint32_t id = catalog_add(&process.registry->catalog, description, 0,
                                        &share_of_registry, process.registry->gates);

        if (id == CATALOG_FULL) {
            gate = registry_take_spare_gate(process.registry);
        } else {
            gate = &process.registry->gates[id];
            registry_id = id + 1;
            listing_add(id);
        }
    } else {
        process_report(TROUBLE_DESCRIPTION, 0, 0,
                       description && description->name ? description->name : "");
    }
    STORE(&site->gate, gate, RELAXED);
    STORE(&site->registry_id, registry_id, RELEASE);
}

void sillage_register(struct sillage_site *const *sites, size_t count)
{
    const int saved = errno;

    for (size_t index = 0; index < count; index++) {
        const uint32_t id = sites[index] ? LOAD(&sites[index]->registry_id, ACQUIRE) : NOT_LISTED;

        if (!id)
            register_site(sites[index]);
        else if (id != NOT_LISTED)
            listing_add(id - 1);
    }
    errno = saved;
}

void sillage_unregister(struct sillage_site *const *sites, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        const uint32_t id = sites[index] ? LOAD(&sites[index]->registry_id, ACQUIRE) : NOT_LISTED;

        if (id && id != NOT_LISTED)
            listing_remove(id - 1);
    }
}

const struct site_plan *site_plan(struct sillage_site *site, bool *is_new)
{
    for (struct binding *binding; (binding = binding_current());) {
        const uint64_t word = LOAD(&site->plan, ACQUIRE);

        if (this_thread.generation != binding->generation) {
            thread_catch_up(binding);
            /* This thread may have made the binding, and another the plan. */
            *is_new = true;
        }
        if (plan_word_is_for(word, binding))
            return plan_at(word, binding);

        const struct site_plan *plan = plan_make(binding, site->description);
        *is_new = true;
        if (plan) {
            STORE(&site->plan,
                  (plan->is_direct ? 0 : PLAN_WORD_INDIRECT) | (uint64_t)binding->generation << 32 |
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
        __atomic_compare_exchange_n(gate, &token, 0, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

/*
 * A site that only other processes record never notes the token. So it asks again each time, and
 * a child that is tracked, unlike its parent, finds out.
 */
static bool refresh(struct sillage_site *site)
{
    uint32_t *const gate = (uint32_t *)LOAD(&site->gate, RELAXED);
    /* Acquire: the rules that are read next are at least those for which this token stands. */
    const uint32_t token = LOAD(gate, ACQUIRE);

    if (!token)
        return false;
    /* So a program that has never been traced makes no system call once it has started. */
    if (LOAD(&process.binding, RELAXED) == &no_binding && !binding_has_rules()) {
        close_gate(gate, token);
        return false;
    }

    struct presence *const presence = thread_presence();
    const uint32_t depth = thread_enter(presence);
    bool is_new = false;
    const struct site_plan *plan = site_plan(site, &is_new);
    const struct binding *binding = LOAD(&process.binding, SEQ_CST);
    const bool is_on = plan && binding_admits(binding, plan);

    if (LOAD(&site->token, RELAXED) != (is_on ? token : 0))
        STORE(&site->token, is_on ? token : 0, RELAXED);
    if (!is_on && plan && !plan->keeps_gate_open && !LOAD(&binding->is_outdated, RELAXED))
        close_gate(gate, token);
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

    const bool is_on = LOAD(&site->registry_id, ACQUIRE) && refresh(site);
    errno = saved;
    return is_on;
}
