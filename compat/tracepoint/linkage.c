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

static void sort_offers(struct linkage_provider *provider)
{
    if (provider->sorted)
        return;
    qsort(provider->offers, provider->count, sizeof *provider->offers, by_name);
    provider->sorted = true;
}

static linkage_offer *offer_named(struct linkage_provider *provider, linkage_offer *wanted)
{
    sort_offers(provider);

    linkage_offer **found =
        bsearch(&wanted, provider->offers, provider->count, sizeof *provider->offers, by_name);

    return found ? *found : NULL;
}

/* A probe with other parameters could crash the caller. */
static bool suits(linkage_offer *offer, linkage_offer *wanted)
{
    return strcmp(offer->signature, wanted->signature) == 0;
}

static void link_point(const struct linkage_layout *layout, void *point, linkage_offer *wanted)
{
    linkage_offer *offers[LINKAGE_MOST_OFFERS];
    size_t count = 0;
    bool is_offered = false;

    for (struct linkage_provider *provider = providers; provider; provider = provider->next) {
        linkage_offer *offer = offer_named(provider, wanted);

        is_offered |= offer != NULL;
        if (!offer || !suits(offer, wanted))
            continue;
        if (count < LINKAGE_MOST_OFFERS)
            offers[count++] = offer;
        else
            sillage_private_report_refusal(wanted->name, EMLINK);
    }
    if (is_offered && !count)
        sillage_private_report_refusal(wanted->name, EINVAL);
    layout->link(point, offers, count);
}

/* Links the points that `changed` has an event for, or without it those that have no link. */
static void link_module(const struct linkage_module *module, struct linkage_provider *changed,
                        bool may_be_linked)
{
    char name[SILLAGE_MAX_NAME + 1];

    for (size_t i = 0; i < module->count; i++) {
        void *point = module->points[i];

        if (!point || (!may_be_linked && module->layout->is_linked(point)))
            continue;

        linkage_offer wanted = module->layout->identify(point, name);
        if (!changed || offer_named(changed, &wanted))
            link_point(module->layout, point, &wanted);
    }
}

static void link_modules(struct linkage_provider *changed, bool may_be_linked)
{
    for (const struct linkage_module *module = modules; module; module = module->next)
        link_module(module, changed, may_be_linked);
}

static bool are_namesakes(const struct linkage_provider *left, const struct linkage_provider *right)
{
    if (!left->count || !right->count)
        return false;

    const char *event = left->offers[0]->name;
    return strncmp(event, right->offers[0]->name, strcspn(event, ":") + 1) == 0;
}

static void mark_namesake(struct linkage_provider *provider)
{
    sort_offers(provider);
    __atomic_store_n(&provider->has_namesake, true, __ATOMIC_RELEASE);
}

void linkage_add_provider(struct linkage_provider *provider)
{
    struct linkage_provider **end = &providers;

    for (; *end; end = &(*end)->next) {
        if (are_namesakes(*end, provider)) {
            mark_namesake(*end);
            mark_namesake(provider);
        }
    }
    provider->next = NULL;
    __atomic_store_n(end, provider, __ATOMIC_RELEASE);
    link_modules(provider, provider->has_namesake);
}

bool linkage_remove_provider(struct linkage_provider *provider)
{
    for (struct linkage_provider **at = &providers; *at; at = &(*at)->next) {
        if (*at == provider) {
            __atomic_store_n(at, provider->next, __ATOMIC_RELEASE);
            break;
        }
    }
    link_modules(provider, true);

    const bool is_unused = grace_wait();

    if (provider->has_namesake)
        link_modules(provider, true);
    return is_unused;
}

linkage_offer *linkage_next_namesake(linkage_offer *wanted, struct linkage_provider **previous)
{
    while ((*previous =
                __atomic_load_n(*previous ? &(*previous)->next : &providers, __ATOMIC_ACQUIRE))) {
        linkage_offer *offer = __atomic_load_n(&(*previous)->has_namesake, __ATOMIC_ACQUIRE)
                                   ? offer_named(*previous, wanted)
                                   : NULL;

        if (offer && suits(offer, wanted))
            return offer;
    }
    return NULL;
}

void linkage_add_module(struct linkage_module *module)
{
    grace_prepare();
    module->next = modules;
    modules = module;
    link_module(module, NULL, false);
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
            module->layout->link(module->points[i], NULL, 0);
    }
    grace_wait();
    link_modules(NULL, false);
}

struct linkage_module *linkage_first_module(void)
{
    return modules;
}
