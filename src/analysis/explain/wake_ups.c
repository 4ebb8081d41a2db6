#include "analysis/explain/wake_ups.h"

#include "analysis/providers.h"
#include "base/hash.h"

#include <sys/param.h>

/* Of `common_flags`, as the kernel's enum trace_flag_type has them. */
enum {
    FLAG_HARD_INTERRUPT = 0x08,
    FLAG_SOFT_INTERRUPT = 0x10,
    FLAG_NMI = 0x40,
};

/*
 * A CPU's interrupts are a stack of enum wake_source, the innermost in the lowest bits. At its
 * bottom is WAKE_THREAD, from the first event that can't be in an interrupt.
 */
enum {
    SOURCE_BITS = 4,
    SOURCE_MASK = (1 << SOURCE_BITS) - 1,
    DEEPEST_STACK = 1 << 7 * SOURCE_BITS,
};

enum wake_effect {
    EFFECT_NONE,
    EFFECT_ENTERS,
    EFFECT_LEAVES,
    EFFECT_SETTLES,
    EFFECT_WAKES,
    /* It may be recorded on the woken thread's CPU, and says nothing of the waker. */
    EFFECT_WAKES_REMOTELY,
};

static const struct wake_event {
    const char *pattern;
    enum wake_effect effect;
    enum wake_source source;
} wake_events[] = {
    /* Without the events of all these first six, an interrupt may pass unseen. */
    {"irq_handler_entry", EFFECT_ENTERS, WAKE_DEVICE},
    {"irq_handler_exit", .effect = EFFECT_LEAVES},
    {"*softirq_entry", EFFECT_ENTERS, WAKE_SOFT_INTERRUPT},
    {"*softirq_exit", .effect = EFFECT_LEAVES},
    {"*hrtimer_expire_entry", EFFECT_ENTERS, WAKE_TIMER},
    {"*hrtimer_expire_exit", .effect = EFFECT_LEAVES},
    {"x86_irq_vectors_*_entry", EFFECT_ENTERS, WAKE_HARD_INTERRUPT},
    {"x86_irq_vectors_*_exit", .effect = EFFECT_LEAVES},
    {"ipi_entry", EFFECT_ENTERS, WAKE_HARD_INTERRUPT},
    {"ipi_exit", .effect = EFFECT_LEAVES},
    {"sched_switch", .effect = EFFECT_SETTLES},
    {"*syscall_e*", .effect = EFFECT_SETTLES},
    {"sched_waking", .effect = EFFECT_WAKES},
    {"sched_wakeup", .effect = EFFECT_WAKES_REMOTELY},
    {"*", .effect = EFFECT_NONE},
};

enum {
    NEEDED_EVENTS = (1 << 6) - 1
};

struct wake_class {
    const struct wake_event *row;
    const struct field *flags, *vector;
};

static void learn_classes(struct wake_watch *watch, const struct reader *reader)
{
    for (size_t i = 0; i < reader_class_count(reader); i++) {
        const struct event_class *class = reader_class(reader, i);
        const struct wake_event *row = wake_events;

        while (!class_matches(class, row->pattern))
            row++;
        *VECTOR_ADD(&watch->classes) = (struct wake_class){
            row, field_if(event_class_field(class, "common_flags"), FIELD_INTEGER),
            field_if(event_class_field(class, "vec"), FIELD_INTEGER)};
        map_set(&watch->interrupts, class->trace->index,
                map_get(&watch->interrupts, class->trace->index) | 1 << (row - wake_events));
    }
}

/* The numbers are those of the kernel's list of soft interrupts. */
static enum wake_source source_entered(const struct wake_class *class,
                                       const struct ctf_event *event)
{
    static const enum wake_source vectors[] = {
        [1] = WAKE_TIMER, [2] = WAKE_NETWORK, [3] = WAKE_NETWORK,
        [4] = WAKE_DISK,  [5] = WAKE_DISK,    [8] = WAKE_TIMER,
    };
    const uint64_t vector = class->vector ? event_value(event, class->vector)->integer : 0;

    return vector < COUNT_OF(vectors) && vectors[vector] ? vectors[vector] : class->row->source;
}

static enum wake_source source_of_wake_up(const struct wake_watch *watch,
                                          const struct wake_class *class, uint64_t stack,
                                          const struct ctf_event *event)
{
    const enum wake_source innermost = stack & SOURCE_MASK;
    const uint64_t known = map_get(&watch->interrupts, event->class->trace->index);

    if (!class->flags)
        return innermost > WAKE_THREAD || (innermost && (known & NEEDED_EVENTS) == NEEDED_EVENTS)
                   ? innermost
                   : WAKE_UNCERTAIN;

    const uint64_t flags = event_value(event, class->flags)->integer;
    if (!(flags & (FLAG_HARD_INTERRUPT | FLAG_SOFT_INTERRUPT | FLAG_NMI)))
        return WAKE_THREAD;
    if (innermost > WAKE_THREAD)
        return innermost;
    return flags & (FLAG_HARD_INTERRUPT | FLAG_NMI) ? WAKE_HARD_INTERRUPT : WAKE_SOFT_INTERRUPT;
}

enum wake_source wake_watch_take(struct wake_watch *watch, const struct reader *reader,
                                 const struct traced_thread *thread, const struct class_info *info,
                                 const struct ctf_event *event)
{
    if (!watch->classes.count)
        learn_classes(watch, reader);

    const struct wake_class *class = &watch->classes.items[event->class->index];
    const enum wake_effect effect = class->row->effect;

    if (effect == EFFECT_NONE)
        return WAKE_UNSEEN;
    if (effect == EFFECT_WAKES_REMOTELY)
        return WAKE_UNCERTAIN;

    const uint64_t number = info->cpu ? event_value(event, info->cpu)->integer : MOST_CPUS;
    const uint64_t cpu = hash_pair(info->origin.place, number);
    const uint64_t stack = map_get(&watch->cpus, cpu);

    if (effect == EFFECT_WAKES) {
        const enum wake_source source = source_of_wake_up(watch, class, stack, event);

        return source == WAKE_THREAD && !thread->tid ? WAKE_UNCERTAIN : source;
    }
    if (number >= MOST_CPUS || event->time <= watch->lost_until)
        return WAKE_UNSEEN;
    if (effect == EFFECT_SETTLES)
        map_set(&watch->cpus, cpu, WAKE_THREAD);
    else if (effect == EFFECT_ENTERS && stack < DEEPEST_STACK)
        map_set(&watch->cpus, cpu, stack << SOURCE_BITS | source_entered(class, event));
    else if (effect == EFFECT_LEAVES && stack > SOURCE_MASK)
        map_set(&watch->cpus, cpu, stack >> SOURCE_BITS);
    else
        map_remove(&watch->cpus, cpu);
    return WAKE_UNSEEN;
}

void wake_watch_lose(struct wake_watch *watch, int64_t until)
{
    watch->lost_until = MAX(watch->lost_until, until);
    map_free(&watch->cpus);
}

void wake_watch_free(struct wake_watch *watch)
{
    VECTOR_FREE(&watch->classes);
    map_free(&watch->cpus);
    map_free(&watch->interrupts);
}
