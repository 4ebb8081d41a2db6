#include "tracepoint/linkage.h"

#include "probe/private.h"
#include "tracepoint/grace.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct linkage_provider *providers;
static struct linkage_module *modules;

static void take_mutex(void)
{
    pthread_mutex_lock(&mutex);
}

static void guard_forks(void)
{
    pthread_atfork(take_mutex, linkage_unlock, linkage_unlock);
}

void linkage_lock(void)
{
    static bool forks_are_guarded;

    /* pthread_once() would end with a system call, which a seccomp filter may forbid. */
    if (!__atomic_exchange_n(&forks_are_guarded, true, __ATOMIC_ACQ_REL))
        guard_forks();
    take_mutex();
}

void linkage_unlock(void)
{
    pthread_mutex_unlock(&mutex);
}

static int by_name(const void *left, const void *right)
{
    return strcmp((*(linkage_offer *const *)left)->name, (*(linkage_offer *const *)right)->name);
}

static linkage_offer *offer_named(struct linkage_provider *provider, linkage_offer *wanted)
{
    if (!provider->sorted)
        qsort(provider->offers, provider->count, sizeof *provider->offers, by_name);
    provider->sorted = true;

    linkage_offer **found =
        bsearch(&wanted, provider->offers, provider->count, sizeof *provider->offers, by_name);

    return found ? *found : NULL;
}

/* Searches `provider` and those after it. A probe with other parameters could crash the caller. */
static linkage_offer *find_offer(struct linkage_provider *provider, linkage_offer *wanted)
{
    bool has_namesake = false;

    for (; provider; provider = provider->next) {
        linkage_offer *offer = offer_named(provider, wanted);

        if (offer && strcmp(offer->signature, wanted->signature) == 0)
            return offer;
        has_namesake |= offer != NULL;
    }
    if (has_namesake)
        sillage_private_report_refusal(wanted->name, EINVAL);
    return NULL;
}

static void link_module(const struct linkage_module *module, struct linkage_provider *candidates)
{
    char name[SILLAGE_MAX_NAME + 1];

    for (size_t i = 0; i < module->count; i++) {
        void *point = module->points[i];

        if (point && !module->layout->linked_to(point)) {
            linkage_offer wanted = module->layout->identify(point, name);

            module->layout->link(point, find_offer(candidates, &wanted));
        }
    }
}

void linkage_add_provider(struct linkage_provider *provider)
{
    struct linkage_provider **end = &providers;

    while (*end)
        end = &(*end)->next;
    provider->next = NULL;
    *end = provider;
    for (const struct linkage_module *module = modules; module; module = module->next)
        link_module(module, provider);
}

bool linkage_remove_provider(struct linkage_provider *provider)
{
    for (struct linkage_provider **at = &providers; *at; at = &(*at)->next) {
        if (*at == provider) {
            *at = provider->next;
            break;
        }
    }
    for (const struct linkage_module *module = modules; module; module = module->next) {
        for (size_t i = 0; i < module->count; i++) {
            void *point = module->points[i];
            linkage_offer *offer = point ? module->layout->linked_to(point) : NULL;

            if (offer && offer_named(provider, offer) == offer)
                module->layout->link(point, NULL);
        }
    }

    const bool is_unused = grace_wait();

    /* A provider that was loaded twice carries on from its other copy. */
    for (const struct linkage_module *module = modules; module; module = module->next)
        link_module(module, providers);
    return is_unused;
}

void linkage_add_module(struct linkage_module *module)
{
    grace_prepare();
    module->next = modules;
    modules = module;
    link_module(module, providers);
}

/*
 * Its tracepoints are unlinked, because a provider that is removed later could not find them. One
 * that another library also defines is then linked again.
 */
void linkage_remove_module(struct linkage_module *module)
{
    for (struct linkage_module **at = &modules; *at; at = &(*at)->next) {
        if (*at == module) {
            *at = module->next;
            break;
        }
    }
    for (size_t i = 0; i < module->count; i++) {
        if (module->points[i])
            module->layout->link(module->points[i], NULL);
    }
    grace_wait();
    for (const struct linkage_module *other = modules; other; other = other->next)
        link_module(other, providers);
}

struct linkage_module *linkage_first_module(void)
{
    return modules;
}
