#include "analysis/scheduling.h"

#include "analysis/threads.h"
#include "analysis/unfinished.h"

#include <sys/param.h>

enum {
    MOST_ERRNO = 4095,
    /* Of prev_state. The bits above these only mark a preemption. */
    SLEEPING_STATES = 0xff,
};

struct cpu *cpu_of(struct analysis *analysis, const struct class_info *info,
                   const struct ctf_event *event)
{
    uint64_t number = info->cpu ? event_value(event, info->cpu)->integer : MOST_CPUS;

    if (number >= MOST_CPUS)
        return NULL;
    while (analysis->cpus.count <= number)
        VECTOR_ADD(&analysis->cpus);
    return &analysis->cpus.items[number];
}

static void end_syscall(struct analysis *analysis, struct traced_thread *thread,
                        const struct ctf_event *exit)
{
    struct activity *syscall = TAKE(thread->syscall);
    const uint64_t duration = analysis->now - thread->syscall_begin;
    const struct slice slice = {
        TRACK_SYSCALLS,
        thread,
        .activity = syscall,
        .begin = thread->syscall_begin,
        .end = analysis->now,
        .id = ++analysis->latest_id,
        .parent_id = innermost_id(thread),
        .duration = duration,
        .self = duration,
        .begin_event = &thread->syscall_entry.event,
        .end_event = exit,
        .is_whole = true,
    };

    syscall->total += duration;
    activity_add_instance(analysis, syscall, &slice);
    observe_slice(analysis, &slice);
}

void on_syscall_entry(struct analysis *analysis, struct traced_thread *thread,
                      const struct class_info *info, const struct ctf_event *event)
{
    info->subject->count++;
    /* The calls of threads that are not known yet cannot be paired with their exits. */
    if (!thread->tid)
        return;
    thread->syscall = info->subject;
    thread->syscall_begin = analysis->now;
    kept_event_set(&thread->syscall_entry, event);
    if (thread->state == STATE_UNKNOWN) {
        thread->state = STATE_RUNNING;
        thread->state_since = analysis->now;
    }
}

static bool is_errno(int64_t result)
{
    return result < 0 && result >= -MOST_ERRNO;
}

bool syscall_has_failed(const struct ctf_event *exit)
{
    const struct field *result = field_if(event_class_field(exit->class, "ret"), FIELD_INTEGER);

    return result && is_errno(event_value(exit, result)->integer);
}

void on_syscall_exit(struct analysis *analysis, struct traced_thread *thread,
                     const struct class_info *info, const struct ctf_event *event)
{
    int64_t result = integer_field(info, event, 0);

    /* With no entry, it is a new thread's return from clone, or the trace began in the call. */
    if (!thread->syscall)
        return;
    thread->syscall->errors += is_errno(result);
    end_syscall(analysis, thread, event);
}

static struct activity *reason_for_state(struct analysis *analysis,
                                         const struct traced_thread *thread)
{
    AUTO_FREE char *in_syscall = NULL;
    const char *name = "blocked";

    if (thread->state == STATE_RUNNING)
        return activity_named(&analysis->activities, ACTIVITY_RUNNING, "running");
    if (thread->state == STATE_PREEMPTED)
        name = "preempted";
    else if (thread->state == STATE_WOKEN)
        name = "woken, waiting for a CPU";
    else if (thread->syscall)
        name = in_syscall = format_string("blocked in %s", thread->syscall->name);
    return activity_named(&analysis->activities, ACTIVITY_WAIT, name);
}

static void add_stall(struct analysis *analysis, const struct activity *activity,
                      const struct activity *reason, uint64_t duration)
{
    uint64_t key = map_pair(activity->index, reason->index);

    if (!map_get(&analysis->stalls_by_pair, key)) {
        *VECTOR_ADD(&analysis->stalls) = (struct stall){.activity = activity, .reason = reason};
        map_set(&analysis->stalls_by_pair, key, analysis->stalls.count);
    }

    struct stall *stall = &analysis->stalls.items[map_get(&analysis->stalls_by_pair, key) - 1];
    stall->count++;
    stall->total += duration;
    stall->longest = MAX(stall->longest, duration);
}

static void end_state(struct analysis *analysis, struct traced_thread *thread, int64_t end)
{
    uint64_t duration = end - thread->state_since;
    const struct activity *reason = reason_for_state(analysis, thread);
    const struct activity *stalled = innermost_activity(thread);

    if (thread->state == STATE_RUNNING)
        thread->on_cpu += duration;
    else if (thread->state == STATE_BLOCKED)
        thread->blocked += duration;
    else
        thread->runnable += duration;
    if (thread->state == STATE_WOKEN)
        histogram_add(&thread->wake_ups, duration);
    if (thread->state != STATE_RUNNING && stalled)
        add_stall(analysis, stalled, reason, duration);
    observe_slice(analysis,
                  &(struct slice){TRACK_STATE, thread, 0, reason, thread->state_since, .end = end});
}

static void enter_state(struct analysis *analysis, struct traced_thread *thread,
                        enum thread_state state)
{
    /* If the switch in between was not recorded, the time cannot be told apart. */
    bool was_running = thread->state == STATE_RUNNING;
    bool leaves_cpu = state == STATE_PREEMPTED || state == STATE_BLOCKED;

    if (thread->state != STATE_UNKNOWN && was_running == leaves_cpu)
        end_state(analysis, thread, analysis->now);
    thread->state = state;
    thread->state_since = analysis->now;
}

static void observe_cpu(struct analysis *analysis, uint32_t number, const struct cpu *cpu,
                        int64_t end)
{
    if (!analysis->observer || !cpu->thread->tid)
        return;

    AUTO_FREE char *label = thread_label(analysis, cpu->thread);
    observe_slice(analysis,
                  &(struct slice){TRACK_CPU, cpu->thread, number,
                                  activity_named(&analysis->activities, ACTIVITY_RUNNING, label),
                                  cpu->since, .end = end});
}

void scheduling_add_stretch(struct analysis *analysis, struct traced_thread *thread,
                            const struct thread_stretch *stretch)
{
    struct activity *const open_syscall = thread->syscall;

    thread->state = stretch->state;
    thread->state_since = stretch->begin;
    thread->syscall = (struct activity *)stretch->syscall;
    end_state(analysis, thread, stretch->end);
    thread->state = STATE_UNKNOWN;
    thread->syscall = open_syscall;
    if (stretch->state == STATE_RUNNING && stretch->cpu < MOST_CPUS)
        observe_cpu(analysis, stretch->cpu, &(struct cpu){thread, stretch->begin}, stretch->end);
}

void on_switch(struct analysis *analysis, struct traced_thread *thread,
               const struct class_info *info, const struct ctf_event *event)
{
    struct traced_thread *previous =
        thread_in(analysis, info->origin.place, integer_field(info, event, 0));
    struct traced_thread *next =
        thread_in(analysis, info->origin.place, integer_field(info, event, 1));
    struct cpu *cpu = cpu_of(analysis, info, event);

    (void)thread;
    if (cpu) {
        if (previous && cpu->thread == previous)
            observe_cpu(analysis, cpu - analysis->cpus.items, cpu, analysis->now);
        *cpu = (struct cpu){next, analysis->now};
    }
    /* Thread 0 is the idle task of every CPU at once. */
    if (previous && previous->tid) {
        bool sleeps = integer_field(info, event, 2) & SLEEPING_STATES;

        thread_rename(previous, event_value(event, info->fields[3]));
        enter_state(analysis, previous, sleeps ? STATE_BLOCKED : STATE_PREEMPTED);
        previous->switches++;
    }
    if (next && next->tid) {
        thread_rename(next, event_value(event, info->fields[4]));
        enter_state(analysis, next, STATE_RUNNING);
    }
}

/* The first of sched_waking and sched_wakeup counts. A thread may be woken before it sleeps. */
void on_wake_up(struct analysis *analysis, struct traced_thread *thread,
                const struct class_info *info, const struct ctf_event *event)
{
    struct traced_thread *woken =
        thread_in(analysis, info->origin.place, integer_field(info, event, 0));

    (void)thread;
    if (woken && woken->tid && (woken->state == STATE_BLOCKED || woken->state == STATE_UNKNOWN))
        enter_state(analysis, woken, STATE_WOKEN);
}

/* The id may have been that of a thread that has ended. */
void on_fork(struct analysis *analysis, struct traced_thread *thread, const struct class_info *info,
             const struct ctf_event *event)
{
    struct traced_thread *child =
        thread_in(analysis, info->origin.place, integer_field(info, event, 0));

    (void)thread;
    if (child) {
        thread_cut(analysis, child);
        child->state = STATE_UNKNOWN;
        child->syscall = NULL;
    }
}

void scheduling_cut(struct analysis *analysis)
{
    VECTOR_FOR_EACH(cpu, &analysis->cpus) {
        if (cpu->thread && cpu->thread->last_seen > cpu->since)
            observe_cpu(analysis, cpu - analysis->cpus.items, cpu, cpu->thread->last_seen);
        cpu->thread = NULL;
    }
    VECTOR_FOR_EACH(each, &analysis->threads) {
        struct traced_thread *thread = *each;

        if (thread->state == STATE_RUNNING && thread->last_seen > thread->state_since)
            end_state(analysis, thread, thread->last_seen);
        thread->state = STATE_UNKNOWN;
        thread->syscall = NULL;
    }
}
