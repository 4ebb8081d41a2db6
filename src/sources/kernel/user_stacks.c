#include "sources/kernel/user_stacks.h"

#include "base/sorted.h"
#include "shared/ring/clock.h"
#include "sources/feeder.h"
#include "sources/kernel/stack_twins.h"
#include "sources/kernel/tracking.h"
#include "sources/sample/walk.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

enum {
    /* The samples on either side of a record among which its own is looked for. */
    REACH = 4096,
    /* A record may be read while its twin is still writing the sample. */
    PATIENCE_NS = 10000000,
    /* A thread may be preempted between a probe's record and its sample. */
    PROBE_PATIENCE_NS = 2000000000,
    /* Where the order is not known, a sample that is further from a record is another hit's. */
    NEAR_NS = 1000000,
    /* In place of a thread: the CPU lost samples next to this time. */
    GAP = -1,
    COLLECTOR_NICENESS = -10,
};

struct stack_reading {
    uint64_t time_ns, stack;
    int32_t tid;
    uint32_t cpu;
    uint16_t tracepoint;
    bool is_taken;
};

struct reading_cpu {
    uint64_t latest_ns;
    bool is_in_gap, has_had_gap;
};

struct user_stacks {
    struct stack_twins twins;
    struct stack_walker walker;
    struct sampled_tasks tasks;
    uint32_t own_pid;
    bool is_tracking;
    bool knows_all_threads; /* that are tracked, so any other has only woken one of those */
    VECTOR(struct stack_reading) readings; /* in order of time */
    struct reading_cpu *cpus;
    uint64_t read_until;
    pthread_t collector;
    int stop_signal;
    bool is_collecting;
};

struct error *user_stacks_check(void)
{
    if (!UNWIND_IS_SUPPORTED)
        return error_new("The kernel's events can have stacks only on x86-64 and arm64");
    if (is_in_pid_namespace())
        return error_remedy(error_new("The kernel's events can't have stacks from inside a PID "
                                      "namespace: tracefs knows only the host's ids"),
                            "Run Sillage on the host.");
    return perf_check(UINT64_MAX);
}

/* The feeder may be held up for longer than the kernel's rings last, as by reading a large file. */
static void *collect(void *argument)
{
    struct user_stacks *stacks = argument;
    struct perf_timers *events = &stacks->twins.events;
    AUTO_FREE struct pollfd *watched = allocate(events->cpu_count + 1, sizeof *watched);

    /* A ring lasts a few milliseconds, which is less than a busy CPU makes a thread wait. */
    setpriority(PRIO_PROCESS, gettid(), COLLECTOR_NICENESS);
    *watched = (struct pollfd){stacks->stop_signal, POLLIN, 0};
    for (unsigned cpu = 0; cpu < events->cpu_count; cpu++)
        watched[cpu + 1] = (struct pollfd){events->rings[cpu].owner, POLLIN, 0};
    while (!watched->revents) {
        poll(watched, events->cpu_count + 1, -1);
        perf_collect(events);
    }
    return NULL;
}

struct error *user_stacks_open(struct stack_table table, unsigned cpu_count,
                               struct user_stacks **opened)
{
    struct user_stacks *stacks = *opened = NEW(struct user_stacks);

    stacks->walker = (struct stack_walker){table, NEW(struct unwind_cache)};
    stacks->own_pid = getpid();
    stacks->cpus = allocate(cpu_count, sizeof *stacks->cpus);
    stacks->stop_signal = eventfd(0, EFD_CLOEXEC);
    if (stacks->stop_signal < 0)
        return error_system(errno, "Cannot start reading stacks");
    TRY(stack_twins_open(&stacks->twins, cpu_count));

    const int number = feeder_start(&stacks->collector, collect, stacks, "sillage-collect");
    stacks->is_collecting = !number;
    return number ? error_system(number, "Cannot start reading stacks") : NULL;
}

void user_stacks_abandon(struct user_stacks *stacks)
{
    if (stacks)
        stack_twins_drop(&stacks->twins);
}

void user_stacks_close(struct user_stacks *stacks)
{
    if (!stacks)
        return;
    stack_twins_drop(&stacks->twins);
    if (stacks->is_collecting) {
        eventfd_write(stacks->stop_signal, 1);
        pthread_join(stacks->collector, NULL);
    }
    close_cleanup(&stacks->stop_signal);
    stack_twins_close(&stacks->twins);
    sampled_tasks_free(&stacks->tasks);
    VECTOR_FREE(&stacks->readings);
    free(stacks->walker.cache);
    free(stacks->cpus);
    free(stacks);
}

struct error *user_stacks_follow(struct user_stacks *stacks, int tracefs,
                                 const selection_vector *selection, const id_vector *tids)
{
    struct task_status status;

    TRY(stack_twins_replace(&stacks->twins, tracefs, selection, tids));
    stacks->knows_all_threads = stacks->is_tracking = tids;
    for (size_t at = 0; tids && at < tids->count; at++) {
        const int32_t tid = tids->items[at];

        if (!task_find(&stacks->tasks, tid) && task_read(tid, &status))
            process_refresh_code(&stacks->tasks,
                                 task_add(&stacks->tasks, status.task.pid, tid, NULL));
    }
    return NULL;
}

/* A sample that was still being written in one round comes a little late, in the next. */
static void add_reading(struct user_stacks *stacks, struct stack_reading reading)
{
    struct stack_reading *place = VECTOR_ADD(&stacks->readings);

    for (; place > stacks->readings.items && place[-1].time_ns > reading.time_ns; place--)
        *place = place[-1];
    *place = reading;
}

static void add_gap(struct user_stacks *stacks, unsigned cpu, uint64_t time_ns)
{
    add_reading(stacks, (struct stack_reading){time_ns, STACK_CUT, GAP, .cpu = cpu});
}

/* To walk the tracer's own stack may take system calls, each of which would be sampled again. */
static uint64_t stack_of_sample(struct user_stacks *stacks, const struct perf_record *record)
{
    const struct perf_user_state state = perf_user_state_of(record);
    struct sampled_task *task = task_find(&stacks->tasks, record->tid);

    if (!state.cursor.pc)
        return STACK_NONE;
    if (record->pid == stacks->own_pid || record->pid == UINT32_MAX ||
        (!task && stacks->knows_all_threads))
        return STACK_CUT;
    task = task ?: task_add(&stacks->tasks, record->pid, record->tid, NULL);
    process_refresh_code(&stacks->tasks, task);
    return walk_sample(&stacks->walker, task, &state, false);
}

static void take_sample(struct user_stacks *stacks, const struct perf_record *record)
{
    struct reading_cpu *cpu = &stacks->cpus[record->cpu];

    if (cpu->is_in_gap)
        add_gap(stacks, record->cpu, record->time);
    cpu->latest_ns = record->time;
    cpu->is_in_gap = false;
    add_reading(stacks,
                (struct stack_reading){
                    record->time, stack_of_sample(stacks, record), (int32_t)record->tid,
                    record->cpu, .tracepoint = map_get(&stacks->twins.tracepoints, record->timer)});
}

/* What was lost may have told of new threads and new code too. */
static void take_loss(struct user_stacks *stacks, unsigned cpu)
{
    add_gap(stacks, cpu, stacks->cpus[cpu].latest_ns);
    stacks->cpus[cpu].is_in_gap = stacks->cpus[cpu].has_had_gap = true;
    stacks->knows_all_threads = false;
    FOR_EACH_TASK(task, &stacks->tasks)
    task->process->is_outdated = true;
}

static void take_task_change(struct sampled_tasks *tasks, const struct perf_record *record)
{
    const struct perf_task_body *body = (const void *)record->body;
    struct sampled_task *task = task_find(tasks, body->tid);

    if (task)
        task_remove(tasks, task);
    if (record->type == PERF_RECORD_FORK)
        task_add(tasks, body->pid, body->tid, task_find(tasks, body->parent_tid));
}

static void take_record(void *context, const struct perf_record *record)
{
    struct user_stacks *stacks = context;
    struct sampled_tasks *tasks = &stacks->tasks;
    struct sampled_task *task = task_find(tasks, record->tid);

    if (record->type == PERF_RECORD_SAMPLE) {
        take_sample(stacks, record);
    } else if (record->type == PERF_RECORD_LOST) {
        take_loss(stacks, record->cpu);
    } else if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT) {
        take_task_change(tasks, record);
    } else if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC) {
        process_forget_code((task ?: task_add(tasks, record->pid, record->tid, NULL))->process);
    } else if (record->type == PERF_RECORD_MMAP2 && task) {
        const struct mapped_code mapped = perf_mapping_of(record);

        process_map_code(tasks, task->process, &mapped);
    }
}

static void catch_up(struct user_stacks *stacks)
{
    stacks->read_until = monotonic_now();
    perf_read_until(&stacks->twins.events, stacks->read_until, take_record, stacks);
}

/* The nearest of the record's thread and twin, or a gap on its CPU, in steps of 1 or -1. */
static struct stack_reading *find_reading(const struct user_stacks *stacks,
                                          const struct stack_reading *record, int step)
{
    size_t index =
        BISECT(reading, &stacks->readings, reading->time_ns < record->time_ns + (step < 0)) -
        (step < 0);

    for (int left = REACH; left-- && index < stacks->readings.count; index += step) {
        struct stack_reading *reading = &stacks->readings.items[index];

        if (reading->tid == GAP
                ? reading->cpu == record->cpu
                : reading->tid == record->tid && reading->tracepoint == record->tracepoint)
            return reading;
    }
    return NULL;
}

/* One of the two is the record's own, so their stack is right if they agree. */
static uint64_t stack_on_either_side(const struct user_stacks *stacks,
                                     const struct stack_reading *record)
{
    const struct stack_reading *before = find_reading(stacks, record, -1);
    const struct stack_reading *after = find_reading(stacks, record, 1);

    if (before && record->time_ns - before->time_ns > NEAR_NS)
        before = NULL;
    if (after && after->time_ns - record->time_ns > NEAR_NS)
        after = NULL;
    if (before && after)
        return before->stack == after->stack ? before->stack : STACK_CUT;
    return before ? before->stack : after ? after->stack : STACK_CUT;
}

/* A thread that is ending has lost its twins, unless they are for every thread. */
static uint64_t patience_for(const struct user_stacks *stacks, enum twin_order order, int32_t tid)
{
    return order == TWIN_AFTER && (!stacks->is_tracking || task_find(&stacks->tasks, tid))
               ? PROBE_PATIENCE_NS
               : PATIENCE_NS;
}

/*
 * A thread seldom moves between a record and its sample. Once samples have been lost, it is more
 * likely that the record's own is gone, and that this one was left over on the CPU that it came
 * from.
 */
static bool may_be_another_hits(const struct user_stacks *stacks,
                                const struct stack_reading *reading, unsigned record_cpu)
{
    return reading->cpu != record_cpu &&
           (stacks->cpus[record_cpu].has_had_gap || stacks->cpus[reading->cpu].has_had_gap);
}

uint64_t user_stacks_at(struct user_stacks *stacks, unsigned cpu, int32_t tid, uint16_t type,
                        uint64_t time_ns)
{
    const struct stack_twin twin = stack_twin_of(&stacks->twins, type);
    const struct stack_reading record = {time_ns, .tid = tid, .cpu = cpu,
                                         .tracepoint = twin.tracepoint};

    if (!tid || twin.order == TWIN_ABSENT)
        return tid ? STACK_CUT : STACK_NONE;
    if (stacks->read_until <= time_ns)
        catch_up(stacks);
    for (;; usleep(100), catch_up(stacks)) {
        const bool is_late = stacks->read_until > time_ns + patience_for(stacks, twin.order, tid);
        struct stack_reading *own =
            twin.order == TWIN_EITHER
                ? NULL
                : find_reading(stacks, &record, twin.order == TWIN_AFTER ? 1 : -1);

        if (own && may_be_another_hits(stacks, own, cpu))
            return STACK_CUT;
        if (own && (own->tid == GAP || !own->is_taken)) {
            own->is_taken = true;
            return own->stack;
        }
        if (is_late)
            return twin.order == TWIN_EITHER ? stack_on_either_side(stacks, &record) : STACK_CUT;
    }
}

void user_stacks_pass(struct user_stacks *stacks, uint64_t time_ns)
{
    catch_up(stacks);

    const size_t past = BISECT(reading, &stacks->readings, reading->time_ns < time_ns);
    if (past <= REACH)
        return;
    stacks->readings.count -= past - REACH;
    memmove(stacks->readings.items, stacks->readings.items + past - REACH,
            stacks->readings.count * sizeof *stacks->readings.items);
}
