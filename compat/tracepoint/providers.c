/* libsillage's side of <lttng/tracepoint.h>: lists providers, and serves dynamic linkage. */
#include "tracepoint/grace.h"
#include "tracepoint/linkage.h"

#include <errno.h>

_Static_assert(sizeof(struct sillage_tp_link) >= sizeof(struct linkage_provider), "");
_Static_assert(sizeof(struct sillage_tp_link) >= sizeof(struct linkage_module), "");

static __thread struct grace_slot *own_slot __attribute__((tls_model("initial-exec")));

static sillage_tp_probe enter(struct sillage_site *site)
{
    grace_enter(&own_slot);

    const struct sillage_tp_event *event =
        __atomic_load_n(&((struct sillage_tracepoint *)site)->event, __ATOMIC_ACQUIRE);

    return event && sillage_site_enabled(site) ? event->probe : NULL;
}

static void leave(void)
{
    grace_leave(&own_slot);
}

/* The site's description belongs to the provider, so it too is read only in between. */
static int refresh(struct sillage_site *site)
{
    const bool enabled = enter(site);

    leave();
    return enabled;
}

static struct sillage_tp_event *next_namesake(const struct sillage_tracepoint *point,
                                              sillage_tp_probe served, void **cursor)
{
    struct sillage_tp_event *event;

    do
        event = (void *)linkage_next_namesake(&point->identity, (struct linkage_provider **)cursor);
    while (event && (event->probe == served || !sillage_site_enabled(&event->listing)));
    return event;
}

struct sillage_tp_namesakes sillage_tp_namesakes = {.next = next_namesake};

static struct sillage_tp_identity identify(const void *point, char name[SILLAGE_MAX_NAME + 1])
{
    (void)name;
    return ((const struct sillage_tracepoint *)point)->identity;
}

static bool is_linked(const void *point)
{
    return ((const struct sillage_tracepoint *)point)->event;
}

/* The site holds one event, and takes another only once no thread is using that. */
static void link_point(void *opaque, linkage_offer *const *offers, size_t count)
{
    static const uint32_t closed_gate;
    struct sillage_tracepoint *point = opaque;
    const struct sillage_tp_event *event = count ? (const void *)offers[0] : NULL;

    if (count > 1)
        __atomic_store_n(&sillage_tp_namesakes.exist, 1, __ATOMIC_RELAXED);
    /* A caller may compare the token with its event's slot, and never see the closed gate. */
    if (!event || event != point->event)
        __atomic_store_n(&point->site.token, 0, __ATOMIC_RELAXED);
    if (event == point->event)
        return;
    if (point->event)
        event = NULL;
    if (event) {
        point->refresh = refresh;
        point->enter = enter;
        point->leave = leave;
        point->site.registry_id = 0;
        point->site.plan = 0;
        point->site.description = event->listing.description;
    }
    __atomic_store_n(&point->site.gate, event ? &sillage_first_gate_ : &closed_gate,
                     __ATOMIC_RELEASE);
    __atomic_store_n(&point->event, event, __ATOMIC_RELEASE);
}

static const struct linkage_layout layout = {identify, is_linked, link_point};

static void for_listings(const struct linkage_provider *provider,
                         void (*action)(struct sillage_site *const *, size_t))
{
    enum {
        BATCH = 64
    };
    struct sillage_site *sites[BATCH];

    for (size_t i = 0; i < provider->count; i++) {
        sites[i % BATCH] = &((struct sillage_tp_event *)provider->offers[i])->listing;
        if (i % BATCH == BATCH - 1 || i == provider->count - 1)
            action(sites, i % BATCH + 1);
    }
}

void sillage_tp_add_provider(struct sillage_tp_link *link, struct sillage_tp_event **events,
                             size_t count)
{
    struct linkage_provider *provider = (struct linkage_provider *)link;
    const int saved_errno = errno;

    *provider = (struct linkage_provider){.offers = (linkage_offer **)events, .count = count};
    for_listings(provider, sillage_register);
    linkage_lock();
    linkage_add_provider(provider);
    linkage_unlock();
    errno = saved_errno;
}

void sillage_tp_remove_provider(struct sillage_tp_link *link)
{
    struct linkage_provider *provider = (struct linkage_provider *)link;
    const int saved_errno = errno;

    linkage_lock();
    linkage_remove_provider(provider);
    linkage_unlock();
    for_listings(provider, sillage_unregister);
    errno = saved_errno;
}

void sillage_tp_add_tracepoints(struct sillage_tp_link *link,
                                struct sillage_tracepoint *const *tracepoints, size_t count)
{
    struct linkage_module *module = (struct linkage_module *)link;
    const int saved_errno = errno;

    *module = (struct linkage_module){NULL, (void *const *)tracepoints, count, &layout};
    linkage_lock();
    linkage_add_module(module);
    linkage_unlock();
    errno = saved_errno;
}

void sillage_tp_remove_tracepoints(struct sillage_tp_link *link)
{
    const int saved_errno = errno;

    linkage_lock();
    linkage_remove_module((struct linkage_module *)link);
    linkage_unlock();
    errno = saved_errno;
}
