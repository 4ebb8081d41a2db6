#include "sources/kernel/contexts.h"

#include "base/starts_with.h"
#include "shared/context/context.h"
#include "sources/kernel/copy_plan.h"
#include "sources/kernel/counters.h"
#include "sources/kernel/kernel.h"
#include "sources/kernel/user_stacks.h"

#include <sched.h>
#include <stdio.h>

enum kernel_context_kind {
    CONTEXT_TID,
    CONTEXT_PROCESSOR,
    CONTEXT_COUNTER,
    CONTEXT_USER_STACK,
    CONTEXT_PID, /* from here on, they need the table of threads */
    CONTEXT_NAME,
    CONTEXT_PRIORITY,
    KERNEL_CONTEXT_COUNT,
};

static const struct sillage_field context_fields[KERNEL_CONTEXT_COUNT] = {
    [CONTEXT_TID] = {.name = "tid", .type = SILLAGE_TYPE_SIGNED, .size = 4},
    [CONTEXT_PROCESSOR] = {.name = "cpu_id", .type = SILLAGE_TYPE_SIGNED, .size = 4},
    [CONTEXT_COUNTER] = {.name = CPU_COUNTER_PREFIX, .type = SILLAGE_TYPE_UNSIGNED, .size = 8},
    [CONTEXT_USER_STACK] = {.name = STACK_CONTEXT,
                            .type = SILLAGE_TYPE_UNSIGNED,
                            .size = 8,
                            .flags = SILLAGE_FIELD_HEX},
    [CONTEXT_PID] = {.name = "pid", .type = SILLAGE_TYPE_SIGNED, .size = 4},
    [CONTEXT_NAME] = {.name = "procname", .type = SILLAGE_TYPE_STRING},
    [CONTEXT_PRIORITY] = {.name = "prio", .type = SILLAGE_TYPE_SIGNED, .size = 4},
};

/* The fields in which an event tells of a thread. Without `tid`, that is the current thread. */
static const struct thread_event {
    const char *event, *tid, *name, *priority, *clone_flags;
    unsigned needed_by; /* a bit for each kind of context */
} thread_events[] = {
    {"task_newtask", "pid", "comm", NULL, "clone_flags",
     1 << CONTEXT_PID | 1 << CONTEXT_NAME | 1 << CONTEXT_PRIORITY},
    {"task_rename", "pid", "newcomm", NULL, NULL, 1 << CONTEXT_NAME},
    {"sched_switch", "prev_tid", "prev_comm", "prev_prio", NULL, 1 << CONTEXT_PRIORITY},
    {"sched_switch", "next_tid", "next_comm", "next_prio", NULL, 1 << CONTEXT_PRIORITY},
};

struct thread_fields {
    size_t count;
    struct subject {
        const struct layout_field *tid, *name, *priority, *clone_flags;
    } subjects[2];
};

/* The table is a cache of fixed size in front of /proc. Each set has its latest thread first. */
enum {
    TASK_SETS = 16384,
    TASK_WAYS = 4,
    DEFAULT_PRIORITY = 20,
};

struct contexts {
    enum kernel_context_kind kinds[CONFIG_MAX_CONTEXTS];
    size_t count;
    unsigned present;                /* a bit for each kind */
    struct task (*tasks)[TASK_WAYS]; /* NULL if no context needs them */
};

static enum kernel_context_kind find_kind(const char *name)
{
    enum kernel_context_kind kind = 0;

    if (starts_with(name, CPU_COUNTER_PREFIX))
        return CONTEXT_COUNTER;
    while (kind < KERNEL_CONTEXT_COUNT && strcmp(context_fields[kind].name, name) != 0)
        kind++;
    return kind;
}

struct error *contexts_check(const struct channel_config *channel)
{
    VECTOR_FOR_EACH(name, &channel->contexts) {
        if (find_kind(*name) == CONTEXT_COUNTER)
            TRY(cpu_counter_check(*name));
        if (find_kind(*name) == CONTEXT_USER_STACK)
            TRY(user_stacks_check());
        if (find_kind(*name) == KERNEL_CONTEXT_COUNT)
            return error_remedy(
                error_new("Kernel events cannot have the context `%s`: tracefs does not record it",
                          *name),
                "The kernel domain has pid, tid, procname, prio, cpu_id, callstack-user and "
                "perf:cpu:COUNTER.");
    }
    return NULL;
}

void kernel_context_field(const char *name, struct sillage_field *field)
{
    *field = context_fields[find_kind(name) % KERNEL_CONTEXT_COUNT];
    field->name = context_identifier(name);
}

struct contexts *contexts_new(const struct channel_config *channel)
{
    struct contexts *contexts = NEW(struct contexts);

    VECTOR_FOR_EACH(name, &channel->contexts) {
        contexts->kinds[contexts->count++] = find_kind(*name);
        contexts->present |= 1 << find_kind(*name);
    }
    if (contexts->present >> CONTEXT_PID)
        contexts->tasks = allocate(TASK_SETS, sizeof *contexts->tasks);
    return contexts;
}

void contexts_free(struct contexts *contexts)
{
    if (contexts)
        free(contexts->tasks);
    free(contexts);
}

bool contexts_follow_threads(const struct contexts *contexts)
{
    return contexts->tasks;
}

void contexts_follow_forks(struct contexts *contexts)
{
    contexts->tasks = contexts->tasks ?: allocate(TASK_SETS, sizeof *contexts->tasks);
}

bool contexts_need(const struct contexts *contexts, bool shows_forks, const char *event)
{
    const unsigned kinds = contexts->present | shows_forks << CONTEXT_PID;

    for (size_t at = 0; at < COUNT_OF(thread_events); at++)
        if (thread_events[at].needed_by & kinds && !strcmp(thread_events[at].event, event))
            return true;
    return false;
}

static const struct layout_field *find_if_named(const struct kernel_layout *layout,
                                                const char *name)
{
    return name ? layout_find(layout, name) : NULL;
}

struct thread_fields *contexts_find_thread_fields(const char *event,
                                                  const struct kernel_layout *layout)
{
    struct thread_fields thread_fields = {0};

    for (const struct thread_event *row = thread_events;
         row < thread_events + COUNT_OF(thread_events); row++)
        if (strcmp(row->event, event) == 0 && layout_find(layout, row->name))
            thread_fields.subjects[thread_fields.count++] = (struct subject){
                .tid = layout_find(layout, row->tid),
                .name = layout_find(layout, row->name),
                .priority = find_if_named(layout, row->priority),
                .clone_flags = find_if_named(layout, row->clone_flags),
            };
    return thread_fields.count ? copy_bytes(&thread_fields, sizeof thread_fields) : NULL;
}

/* Brings a thread to the front of its set. One that was absent takes the oldest one's place. */
static struct task *promote(struct contexts *contexts, int32_t tid)
{
    struct task *set = contexts->tasks[(uint32_t)tid % TASK_SETS];
    size_t way = 0;

    while (way < TASK_WAYS - 1 && set[way].tid != tid)
        way++;
    if (way) {
        const struct task found = set[way];

        memmove(set + 1, set, way * sizeof *set);
        *set = found;
    }
    return set;
}

void contexts_remember(struct contexts *contexts, const struct task *task)
{
    if (contexts->tasks)
        *promote(contexts, task->tid) = *task;
}

void contexts_forget(struct contexts *contexts)
{
    if (contexts->tasks)
        memset(contexts->tasks, 0, TASK_SETS * sizeof *contexts->tasks);
}

static struct task *find_task(struct contexts *contexts, int32_t tid)
{
    struct task *task = promote(contexts, tid);
    struct task_status status;

    if (task->tid != tid)
        *task =
            task_read(tid, &status) ? status.task : (struct task){tid, -1, DEFAULT_PRIORITY, ""};
    return task;
}

static int64_t read_integer(const char *record, uint32_t offset, uint32_t size)
{
    int64_t wide;
    int32_t narrow;

    if (size == sizeof wide) {
        memcpy(&wide, record + offset, sizeof wide);
        return wide;
    }
    memcpy(&narrow, record + offset, sizeof narrow);
    return narrow;
}

static int64_t read_field(const char *record, const struct layout_field *field)
{
    return read_integer(record, field->offset, field->size);
}

void contexts_update(struct contexts *contexts, const struct thread_fields *thread_fields,
                     const char *record, size_t size)
{
    const int32_t current = read_integer(record, RECORD_TID_OFFSET, sizeof current);

    if (!contexts->tasks)
        return;
    for (const struct subject *of = thread_fields->subjects;
         of < thread_fields->subjects + thread_fields->count; of++) {
        const int32_t tid = of->tid ? read_field(record, of->tid) : current;

        if (!tid)
            continue;
        if (of->clone_flags) {
            struct task child = *find_task(contexts, current);

            child.tid = tid;
            if (!(read_field(record, of->clone_flags) & CLONE_THREAD))
                child.pid = tid;
            contexts_remember(contexts, &child);
        }

        struct task *task = find_task(contexts, tid);
        size_t length;
        const char *name = record_bytes(of->name, record, size, &length);

        length = strnlen(name, length < TASK_NAME_SIZE ? length : TASK_NAME_SIZE - 1);
        *(char *)mempcpy(task->name, name, length) = '\0';
        if (of->priority)
            task->priority = read_field(record, of->priority) - PRIORITY_BASE;
    }
}

int32_t contexts_process_of(struct contexts *contexts, int32_t tid)
{
    return find_task(contexts, tid)->pid;
}

char *contexts_write(struct contexts *contexts, unsigned cpu, int32_t tid, const uint64_t *counts,
                     uint64_t stack, char *payload)
{
    struct task idle = {.priority = DEFAULT_PRIORITY};
    const struct task *task =
        contexts->present >> CONTEXT_PID && tid ? find_task(contexts, tid) : &idle;
    const int32_t numbers[KERNEL_CONTEXT_COUNT] = {
        [CONTEXT_TID] = tid,
        [CONTEXT_PROCESSOR] = cpu,
        [CONTEXT_PID] = task->pid,
        [CONTEXT_PRIORITY] = task->priority,
    };

    for (size_t at = 0; at < contexts->count; at++) {
        if (contexts->kinds[at] == CONTEXT_COUNTER) {
            const uint64_t count = counts ? *counts++ : CONTEXT_COUNTER_FAILED;

            payload = mempcpy(payload, &count, sizeof count);
            continue;
        }
        if (contexts->kinds[at] == CONTEXT_USER_STACK) {
            payload = mempcpy(payload, &stack, sizeof stack);
            continue;
        }
        if (contexts->kinds[at] != CONTEXT_NAME) {
            payload = mempcpy(payload, &numbers[contexts->kinds[at]], sizeof *numbers);
            continue;
        }
        if (!tid)
            snprintf(idle.name, sizeof idle.name, "swapper/%hu", (unsigned short)cpu);
        memcpy(payload, task->name, TASK_NAME_SIZE);
        payload += strlen(task->name) + 1;
    }
    return payload;
}
