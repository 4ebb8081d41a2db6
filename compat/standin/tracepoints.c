#include "standin/tracepoints.h"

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

static struct standin_event *event_of(const struct controls *controls)
{
    return controls->probes ? CONTAINER_OF(controls->probes, struct standin_event, probes) : NULL;
}

static void set_state(struct controls *controls, struct standin_event *event)
{
    watcher_set_state(&controls->state, event ? &event->site : NULL);
}

static void link_controls(struct controls *controls, linkage_offer *offer)
{
    struct standin_event *event = (struct standin_event *)offer;

    __atomic_store_n(&controls->probes, event ? event->probes : NULL, __ATOMIC_RELEASE);
    set_state(controls, event);
}

#define DEFINE_LAYOUT(version)                                                           \
    static linkage_offer *version##_linked_to(const void *point)                         \
    {                                                                                    \
        return (void *)event_of((void *)&((struct version##_tracepoint *)point)->state); \
    }                                                                                    \
    static void version##_link(void *point, linkage_offer *offer)                        \
    {                                                                                    \
        link_controls((void *)&((struct version##_tracepoint *)point)->state, offer);    \
    }                                                                                    \
    static const struct tracepoint_layout version##_layout = {                           \
        {version##_identify, version##_linked_to, version##_link},                       \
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
            if (module->points[i]) {
                struct controls *controls = (void *)((char *)module->points[i] + offset);

                set_state(controls, event_of(controls));
            }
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
