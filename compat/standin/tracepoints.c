#include "standin/tracepoints.h"

#include "probe/private.h"
#include "standin/dotnet.h"
#include "standin/provider.h"
#include "standin/watcher.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

/* These are found by name, so no header of ours declares them. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

/* The two members that the library owns, which are side by side in both interfaces. */
struct controls {
    int state;
    struct v1_tracepoint_probe *probes;
};

struct tracepoint_layout {
    struct linkage_layout linkage;
    size_t controls;
};

/* What a tracepoint calls if several providers have its event. Otherwise that has the array. */
struct probe_list {
    struct probe_list *next_retired;
    struct v1_tracepoint_probe probes[];
};

/* Those that threads may still be walking. */
static struct probe_list *retired;

static struct standin_event *event_of(const struct v1_tracepoint_probe *probe)
{
    return CONTAINER_OF(probe->data, struct standin_event, v1);
}

static void set_state(struct controls *controls)
{
    const struct v1_tracepoint_probe *probe = controls->probes;

    /* They have one name, but may differ in level. */
    while (probe && probe[1].func && !sillage_site_enabled(&event_of(probe)->site))
        probe++;
    watcher_set_state(&controls->state, probe ? &event_of(probe)->site : NULL);
}

static struct v1_tracepoint_probe *probes_for(linkage_offer *const *offers, size_t count)
{
    if (count < 2)
        return count ? ((struct standin_event *)offers[0])->probes : NULL;

    struct probe_list *list = calloc(1, sizeof *list + (count + 1) * sizeof *list->probes);
    if (!list) {
        sillage_private_report_refusal(offers[0]->name, ENOMEM);
        return probes_for(offers, 1);
    }
    for (size_t i = 0; i < count; i++)
        list->probes[i] = ((const struct standin_event *)offers[i])->probes[0];
    return list->probes;
}

static void link_controls(struct controls *controls, linkage_offer *const *offers, size_t count)
{
    struct v1_tracepoint_probe *old = controls->probes;

    __atomic_store_n(&controls->probes, probes_for(offers, count), __ATOMIC_RELEASE);
    set_state(controls);
    if (old && old[1].func) {
        struct probe_list *list = CONTAINER_OF(old, struct probe_list, probes);

        list->next_retired = retired;
        retired = list;
    }
}

bool tracepoints_remove_provider(struct linkage_provider *provider)
{
    struct probe_list *list = retired;

    retired = NULL;
    if (!linkage_remove_provider(provider))
        return false;
    for (struct probe_list *next; list; list = next) {
        next = list->next_retired;
        free(list);
    }
    return true;
}

#define DEFINE_LAYOUT(version)                                                                \
    static bool version##_is_linked(const void *point)                                        \
    {                                                                                         \
        return ((const struct version##_tracepoint *)point)->probes;                          \
    }                                                                                         \
    static void version##_link(void *point, linkage_offer *const *offers, size_t count)       \
    {                                                                                         \
        link_controls((void *)&((struct version##_tracepoint *)point)->state, offers, count); \
    }                                                                                         \
    static const struct tracepoint_layout version##_layout = {                                \
        {version##_identify, version##_is_linked, version##_link},                            \
        offsetof(struct version##_tracepoint, state)}

static struct sillage_tp_identity v0_identify(const void *point, char name[SILLAGE_MAX_NAME + 1])
{
    const struct v0_tracepoint *tracepoint = point;

    (void)name;
    return (struct sillage_tp_identity){tracepoint->name, tracepoint->signature};
}

static struct sillage_tp_identity v1_identify(const void *point, char name[SILLAGE_MAX_NAME + 1])
{
    const struct v1_tracepoint *tracepoint = point;

    snprintf(name, SILLAGE_MAX_NAME + 1, "%s:%s", tracepoint->provider_name,
             tracepoint->event_name);
    return (struct sillage_tp_identity){name, tracepoint->signature};
}

DEFINE_LAYOUT(v0);
DEFINE_LAYOUT(v1);

void tracepoints_update_states(void)
{
    for (struct linkage_module *module = linkage_first_module(); module; module = module->next) {
        const size_t offset = ((const struct tracepoint_layout *)module->layout)->controls;

        for (size_t i = 0; i < module->count; i++) {
            if (module->points[i])
                set_state((void *)((char *)module->points[i] + offset));
        }
    }
}

static int add_module(void *const *points, int count, const struct tracepoint_layout *layout)
{
    const int saved_errno = errno;
    struct linkage_module *module = malloc(sizeof *module);

    if (module) {
        *module = (struct linkage_module){NULL, points, count, &layout->linkage};
        linkage_lock();
        linkage_add_module(module);
        linkage_unlock();
    }
    errno = saved_errno;
    return module ? 0 : -ENOMEM;
}

SILLAGE_API int lttng_ust_tracepoint_module_register(void *const *points, int count)
{
    return add_module(points, count, &v1_layout);
}

SILLAGE_API int tracepoint_register_lib(void *const *points, int count)
{
    dotnet_load_provider(points);
    return add_module(points, count, &v0_layout);
}

SILLAGE_API int lttng_ust_tracepoint_module_unregister(void *const *points)
{
    const int saved_errno = errno;
    struct linkage_module *module;

    linkage_lock();
    for (module = linkage_first_module(); module && module->points != points;)
        module = module->next;
    if (module)
        linkage_remove_module(module);
    linkage_unlock();
    free(module);
    errno = saved_errno;
    return 0;
}

SILLAGE_API int tracepoint_unregister_lib(void *const *points)
{
    return lttng_ust_tracepoint_module_unregister(points);
}

/*
 * With destructors on, an exiting program would clear the pointers through which its other threads
 * call us. This library is never unloaded, so they are always off.
 */
SILLAGE_API int lttng_ust_tp_get_destructors_state(void)
{
    return 0;
}

SILLAGE_API void lttng_ust_tp_disable_destructors(void)
{
}
