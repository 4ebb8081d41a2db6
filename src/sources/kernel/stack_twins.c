#include "sources/kernel/stack_twins.h"

#include <sys/ioctl.h>

enum {
    /* Every sample takes this much of a ring, however little of it the stack fills. */
    STACK_COPY = 32 << 10,
    /* Closing a twin waits for every CPU, so more system calls share those of raw_syscalls. */
    MOST_SYSCALL_TWINS = 32,
    /* Above every tracepoint's number. */
    FIRST_SHARED_HOOK = 1 << 16,
};

struct twin_plan {
    uint16_t tracepoint;
    const char *filter; /* or NULL */
    uint32_t hook;      /* in the kernel, which the twins of all entries share, or of all exits */
};

struct error *stack_twins_open(struct stack_twins *twins, unsigned cpu_count)
{
    return perf_timers_open_for_hits(&twins->events, cpu_count, STACK_COPY);
}

static bool needs_twin(const struct selected_event *event)
{
    return event->shown && event->directory;
}

/* Leaves `raw` at 0 if each system call is to have twins of its own. */
static struct error *find_raw_syscalls(int tracefs, const selection_vector *selection,
                                       uint16_t raw[2])
{
    size_t count = 0;

    VECTOR_FOR_EACH(event, selection)
        count += needs_twin(event) && is_syscall(event);
    for (int is_exit = 0; count > MOST_SYSCALL_TWINS && is_exit < 2; is_exit++) {
        AUTO_LAYOUT struct kernel_layout layout = {0};

        TRY(layout_read(tracefs, "raw_syscalls", is_exit ? "sys_exit" : "sys_enter", &layout));
        raw[is_exit] = layout.type;
    }
    return NULL;
}

/* Where a probe stands in for a system call, the filter is in terms of the probe's fields. */
static struct twin_plan plan_twin(const struct selected_event *event, const uint16_t raw[2])
{
    const uint16_t shared = is_syscall(event) ? raw[event->kind == HIT_SYSCALL_EXIT] : 0;
    const bool takes_filter = !event->unfiltered && event->origin == event->layout.type;

    if (shared)
        return (struct twin_plan){shared, NULL, shared};
    return (struct twin_plan){event->twin, takes_filter ? event->filter.data : NULL,
                              is_syscall(event) ? FIRST_SHARED_HOOK + event->kind : event->twin};
}

/* Gives 0 or an errno. A filter only spares work, so the kernel may refuse it. */
static int open_for_threads(struct stack_twins *twins, const id_vector *tids, const char *filter)
{
    struct perf_timers *events = &twins->events;
    const size_t first = events->opened.count;
    int number = 0;

    for (size_t at = 0; !number && at < (tids ? tids->count : 1); at++)
        number = perf_timers_try_add(events, tids ? tids->items[at] : -1);
    for (size_t at = first; !number && at < events->opened.count; at++) {
        const int file = events->opened.items[at].descriptor;
        uint64_t id;

        if (filter)
            ioctl(file, PERF_EVENT_IOC_SET_FILTER, filter);
        if (ioctl(file, PERF_EVENT_IOC_ID, &id) != 0)
            return errno;
        map_set(&twins->tracepoints, id, events->attributes.config);
    }
    return number;
}

static struct error *explain_failure(int number, const char *what)
{
    struct error *error = error_system(number, "Cannot take stacks at %s", what);

    return number != EMFILE ? error
                            : error_remedy(error, "Each event takes a file for each CPU, and each "
                                                  "tracked thread. Raise `ulimit -Hn`, or give the "
                                                  "context to a channel with fewer events.");
}

static struct error *open_twins(struct stack_twins *twins, const selection_vector *selection,
                                const uint16_t raw[2], const id_vector *tids, struct map *orders)
{
    struct perf_event_attr *attributes = &twins->events.attributes;

    VECTOR_FOR_EACH(event, selection) {
        const struct twin_plan plan = plan_twin(event, raw);
        const size_t before = twins->events.opened.count;

        if (!needs_twin(event))
            continue;
        attributes->config = plan.tracepoint;

        const bool is_open = is_syscall(event) && raw[0] && map_get(orders, plan.hook);
        const int number = is_open ? 0 : open_for_threads(twins, tids, plan.filter);
        /* The kernel lets nobody sample the few tracepoints that sampling itself passes. */
        if (number && number != EPERM)
            return explain_failure(number, event->name);
        if (twins->events.opened.count > before && !map_get(orders, plan.hook))
            map_set(orders, plan.hook,
                    map_get(&twins->orders, plan.hook) ?: order_of_new_twin(selection, event));
        map_set(&twins->by_record_type, event->layout.type,
                map_pair(plan.tracepoint, map_get(orders, plan.hook)));
    }
    return NULL;
}

/* An event that counts nothing, and tells of forks, ends and new code. */
static struct error *open_narrator(struct stack_twins *twins, const id_vector *tids)
{
    struct perf_event_attr *attributes = &twins->events.attributes;
    const struct perf_event_attr of_twins = *attributes;

    attributes->type = PERF_TYPE_SOFTWARE;
    attributes->config = PERF_COUNT_SW_DUMMY;
    attributes->mmap = attributes->mmap2 = attributes->task = true;
    attributes->comm = attributes->comm_exec = true;

    const int number = open_for_threads(twins, tids, NULL);
    *attributes = of_twins;
    return number ? explain_failure(number, "the kernel's events") : NULL;
}

/* The old twins are closed last, so those that stay keep their place in the kernel's order. */
struct error *stack_twins_replace(struct stack_twins *twins, int tracefs,
                                  const selection_vector *selection, const id_vector *tids)
{
    const size_t old_count = twins->events.opened.count;
    struct map orders = {0};
    uint16_t raw[2] = {0};

    TRY(find_raw_syscalls(tracefs, selection, raw));

    struct error *error =
        open_narrator(twins, tids) ?: open_twins(twins, selection, raw, tids, &orders);
    if (error) {
        perf_timers_remove(&twins->events, old_count, twins->events.opened.count - old_count);
        map_free(&orders);
        return error;
    }
    perf_timers_remove(&twins->events, 0, old_count);
    map_free(&twins->orders);
    twins->orders = orders;
    return NULL;
}

void stack_twins_drop(struct stack_twins *twins)
{
    perf_timers_stop(&twins->events);
    perf_timers_remove(&twins->events, 0, twins->events.opened.count);
}

void stack_twins_close(struct stack_twins *twins)
{
    perf_timers_close(&twins->events);
    map_free(&twins->by_record_type);
    map_free(&twins->tracepoints);
    map_free(&twins->orders);
}

struct stack_twin stack_twin_of(const struct stack_twins *twins, uint16_t record_type)
{
    const uint64_t pair = map_get(&twins->by_record_type, record_type);

    return (struct stack_twin){pair >> 32, (uint16_t)pair};
}
