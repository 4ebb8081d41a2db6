#include "sources/sample/sampler.h"

#include "shared/ring/clock.h"
#include "sources/sample/sleepers.h"

#include <sys/param.h>

enum {
    /* Looks stop for a round after this long, so that the rings are not left to fill. */
    LOOKING_TIME_NS = 2000000,
    CHECK_PERIOD_NS = 200000000,
    ANNOUNCEMENTS_IN_RING = 32,
    MOST_LAST_ROUNDS = 50,
    MOST_LISTINGS = 16,
    MOST_PROBLEMS = 8,
};

static void note_problem(struct sampler *sampler, struct error *problem)
{
    bool is_new = sampler->problems.count < MOST_PROBLEMS;

    VECTOR_FOR_EACH(known, &sampler->problems)
        is_new &= strcmp((*known)->cause, problem->cause) != 0;
    if (is_new)
        write_problem(&sampler->writer, *VECTOR_ADD(&sampler->problems) = problem);
    else
        error_free(problem);
}

/* Tells a reader that begins here, or has missed something, all that it needs. */
static void announce(struct sampler *sampler, bool follows_loss)
{
    struct sample_writer *writer = &sampler->writer;
    const uint64_t before = writer->bytes;
    const unsigned cpu = writer->cpu;

    writer->has_failed = false;
    write_settings(writer, sampler->period_ns, perf_sees_kernel(&sampler->timers), follows_loss);
    if (writer->has_failed)
        return;
    VECTOR_FOR_EACH(problem, &sampler->problems)
        write_problem(writer, *problem);
    FOR_EACH_TASK(task, &sampler->tasks)
    {
        sample_writer_move(writer, 0, task->cpu);
        write_thread(writer, task);
        if (task->wait.is_recorded)
            write_wait(writer, task);
    }
    sample_writer_move(writer, 0, cpu);
    /* With very many threads, announcements must still leave most of the ring to samples. */
    sampler->announced_at_bytes = writer->bytes + 3 * (writer->bytes - before);
}

/* For a thread whose start was not seen. */
static struct sampled_task *need_task(struct sampler *sampler, uint32_t pid, uint32_t tid)
{
    struct sampled_task *task = task_find(&sampler->tasks, tid);
    struct task_status status;

    if (task)
        return task;
    task = task_add(&sampler->tasks, pid, tid, NULL);
    task->cpu = sampler->writer.cpu;
    if (task_read((int32_t)tid, &status))
        task_rename(task, status.task.name);
    write_thread(&sampler->writer, task);
    return task;
}

static void end_task(struct sampler *sampler, struct sampled_task *task)
{
    sampler->ended[task->tid % COUNT_OF(sampler->ended)] = task->tid;
    write_plain(&sampler->writer, SAMPLE_EXIT, task);
    task_remove(&sampler->tasks, task);
}

static void record_sighting(struct sampler *sampler, struct sampled_task *task)
{
    if (task->wait.time && task->wait.time <= sampler->writer.time && !task->wait.is_recorded) {
        task->wait.is_recorded = true;
        write_wait(&sampler->writer, task);
    }
}

static void set_state(struct sampler *sampler, struct sampled_task *task, enum sampled_state state)
{
    task->state = state;
    task->changed_at = sampler->writer.time;
    task->wait = (struct wait_sighting){0};
    if (state == SAMPLED_BLOCKED && !task->awaits_look) {
        task->awaits_look = true;
        *VECTOR_ADD(&sampler->unseen_sleepers) = task->tid;
    }
}

static void take_switch(struct sampler *sampler, struct sampled_task *task, uint16_t misc)
{
    const enum sampled_state state = !(misc & PERF_RECORD_MISC_SWITCH_OUT) ? SAMPLED_RUNNING
                                     : misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT
                                         ? SAMPLED_PREEMPTED
                                         : SAMPLED_BLOCKED;

    /* A look that ended after the thread woke may have seen anything, and is dropped. */
    if (state == SAMPLED_RUNNING)
        record_sighting(sampler, task);
    set_state(sampler, task, state);
    write_plain(&sampler->writer, SAMPLE_RUNNING + (state - SAMPLED_RUNNING), task);
}

static void take_sample(struct sampler *sampler, struct sampled_task *task,
                        const struct perf_record *record)
{
    const struct perf_user_state state = perf_user_state_of(record);

    process_refresh_code(&sampler->tasks, task);
    set_state(sampler, task, SAMPLED_RUNNING);
    write_tick(&sampler->writer, task, walk_sample(&sampler->walker, task, &state, true),
               (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER);
}

static void take_fork(struct sampler *sampler, const struct perf_task_body *body)
{
    const struct sampled_task *parent = task_find(&sampler->tasks, body->parent_tid);
    struct sampled_task *child = task_find(&sampler->tasks, body->tid);

    /* Unless it was found by a listing, the id is that of a thread whose end was lost. */
    if (child && child->process->pid == body->pid)
        return;
    if (child)
        end_task(sampler, child);
    child = task_add(&sampler->tasks, body->pid, body->tid, parent);
    child->cpu = sampler->writer.cpu;
    child->state = SAMPLED_PREEMPTED;
    write_thread(&sampler->writer, child);
}

static void end_other_threads(struct sampler *sampler, const struct sampled_task *survivor)
{
    VECTOR(struct sampled_task *) others = {0};

    FOR_EACH_TASK(task, &sampler->tasks)
    if (task->process == survivor->process && task != survivor)
        *VECTOR_ADD(&others) = task;
    VECTOR_FOR_EACH(task, &others)
        end_task(sampler, *task);
    VECTOR_FREE(&others);
}

static void take_name(struct sampler *sampler, const struct perf_record *record)
{
    const struct perf_name_body *body = (const void *)record->body;
    struct sampled_task *task = task_find(&sampler->tasks, body->tid);

    if (record->misc & PERF_RECORD_MISC_COMM_EXEC) {
        task = task ?: task_add(&sampler->tasks, body->pid, body->tid, NULL);
        /* A thread that calls exec takes the id of the first, and no record ends its own. */
        if (task->process->thread_count > 1)
            end_other_threads(sampler, task);
        process_forget_code(task->process);
        task->cpu = record->cpu;
        set_state(sampler, task, SAMPLED_RUNNING);
    }
    if (task) {
        task_rename(task, body->name);
        write_thread(&sampler->writer, task);
    }
}

/* The kernel takes the timers from a process that gains privileges, and calls that its exit. */
static void check_escape(struct sampler *sampler, uint32_t pid)
{
    char name[TASK_NAME_SIZE];

    if (task_is_alive(pid, name))
        note_problem(sampler,
                     error_remedy(error_new("%s and its children were not sampled, because it runs "
                                            "with other privileges or may not be read",
                                            name),
                                  "Record with those, as in: sudo sillage record --sample"));
}

static void take_exit(struct sampler *sampler, const struct perf_task_body *body)
{
    struct sampled_task *task = task_find(&sampler->tasks, body->tid);

    if (!task)
        return;
    if (body->tid == body->pid && task->process->thread_count == 1)
        check_escape(sampler, body->pid);
    end_task(sampler, task);
}

static void take_mapping(struct sampler *sampler, struct sampled_task *task,
                         const struct perf_record *record)
{
    const struct mapped_code mapped = perf_mapping_of(record);

    process_map_code(&sampler->tasks, task->process, &mapped);
}

static void take_loss(struct sampler *sampler, uint64_t count)
{
    struct sample_writer *writer = &sampler->writer;

    writer->sink.lose(writer->sink.data, writer->cpu, count);
    write_settings(writer, sampler->period_ns, perf_sees_kernel(&sampler->timers), true);
    sampler->has_lost_records = true;
}

/* A thread that began while timers were being added may have inherited one, and been given one. */
static bool is_duplicate(const struct sampler *sampler, struct sampled_task *task,
                         const struct perf_record *record)
{
    if (!sampler->is_attached)
        return false;
    task->timers = task->timers ?: allocate(sampler->timers.cpu_count, sizeof *task->timers);
    task->timers[record->cpu] = task->timers[record->cpu] ?: record->timer;
    return task->timers[record->cpu] != record->timer;
}

static void take_from_running(struct sampler *sampler, const struct perf_record *record)
{
    /* A thread's timer goes a moment after its exit is told, when it may even have lost its id. */
    if (!record->tid || record->tid == UINT32_MAX || record->pid == UINT32_MAX ||
        (sampler->ended[record->tid % COUNT_OF(sampler->ended)] == record->tid &&
         !task_find(&sampler->tasks, record->tid)))
        return;

    struct sampled_task *task = need_task(sampler, record->pid, record->tid);
    if (is_duplicate(sampler, task, record))
        return;
    task->cpu = record->cpu;
    if (record->type == PERF_RECORD_SAMPLE)
        take_sample(sampler, task, record);
    else if (record->type == PERF_RECORD_SWITCH)
        take_switch(sampler, task, record->misc);
    else
        take_mapping(sampler, task, record);
}

static void take_record(void *context, const struct perf_record *record)
{
    struct sampler *sampler = context;

    sample_writer_move(&sampler->writer, record->time, record->cpu);
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_MMAP2:
        return take_from_running(sampler, record);
    case PERF_RECORD_FORK:
        return take_fork(sampler, (const void *)record->body);
    case PERF_RECORD_COMM:
        return take_name(sampler, record);
    case PERF_RECORD_EXIT:
        return take_exit(sampler, (const void *)record->body);
    case PERF_RECORD_LOST:
        return take_loss(sampler, perf_take_loss(&sampler->timers, record));
    case PERF_RECORD_THROTTLE:
        return note_problem(
            sampler, error_remedy(error_new("The kernel skipped samples, which came too fast"),
                                  "Ask for fewer, or raise kernel.perf_event_max_sample_rate."));
    default:
        return;
    }
}

static void catch_up(struct sampler *sampler)
{
    const uint64_t now = monotonic_now();

    perf_read_until(&sampler->timers, now, take_record, sampler);
    sample_writer_move(&sampler->writer, now, sampler->writer.cpu);
}

static void look_at(struct sampler *sampler, struct sampled_task *task, uint64_t interval)
{
    struct wait_sighting sighting = {.interval = interval};

    process_refresh_code(&sampler->tasks, task);

    const int number = sleeper_look(&sampler->walker, task, &sighting);
    sighting.time = monotonic_now();
    if (!number)
        task->wait = sighting;
    /* The files of a thread that is ending belong to root too. */
    if ((number == EPERM || number == EACCES) && !sampler->has_met_refusal &&
        task_is_alive(task->tid, (char[TASK_NAME_SIZE]){0})) {
        sampler->has_met_refusal = true;
        note_problem(sampler, sleeper_explain_refusal());
    }
}

static void look_at_sleepers(struct sampler *sampler)
{
    const uint64_t start = monotonic_now(), interval = start - sampler->last_look;
    AUTO_IDS id_vector looked_at = {0};
    size_t done = 0;

    sampler->last_look = start;
    for (; done < sampler->unseen_sleepers.count && monotonic_now() - start < LOOKING_TIME_NS;
         done++) {
        struct sampled_task *task =
            task_find(&sampler->tasks, sampler->unseen_sleepers.items[done]);

        if (!task)
            continue;
        task->awaits_look = false;
        if (task->state == SAMPLED_BLOCKED) {
            look_at(sampler, task, interval);
            *VECTOR_ADD(&looked_at) = (int32_t)task->tid;
        }
    }
    if (!done)
        return;
    sampler->unseen_sleepers.count -= done;
    memmove(sampler->unseen_sleepers.items, sampler->unseen_sleepers.items + done,
            sampler->unseen_sleepers.count * sizeof *sampler->unseen_sleepers.items);

    /* Whoever woke during a look has left a record of that by now. */
    catch_up(sampler);
    VECTOR_FOR_EACH(tid, &looked_at) {
        struct sampled_task *task = task_find(&sampler->tasks, *tid);

        if (!task || task->state != SAMPLED_BLOCKED)
            continue;
        sample_writer_move(&sampler->writer, 0, task->cpu);
        record_sighting(sampler, task);
    }
}

/* Takes from /proc what no record has told, or what a lost one may have changed. */
static void check_tasks(struct sampler *sampler)
{
    VECTOR(struct task_status) found = {0};
    AUTO_IDS id_vector gone = {0};
    const uint64_t start = sampler->last_check = monotonic_now();

    sampler->has_lost_records = false;
    FOR_EACH_TASK(task, &sampler->tasks)
    {
        task->process->is_outdated = true;
        if (task_read((int32_t)task->tid, VECTOR_ADD(&found)) &&
            found.items[found.count - 1].state != 'Z')
            continue;
        found.count--;
        *VECTOR_ADD(&gone) = (int32_t)task->tid;
    }
    catch_up(sampler);
    VECTOR_FOR_EACH(status, &found) {
        struct sampled_task *task = task_find(&sampler->tasks, status->task.tid);
        const enum sampled_state state = status->state == 'R' ? SAMPLED_RUNNING : SAMPLED_BLOCKED;

        if (!task || task->changed_at >= start)
            continue;
        task_rename(task, status->task.name);
        /* /proc does not tell a preempted thread from a running one. */
        if (state != task->state && (state == SAMPLED_BLOCKED || task->state != SAMPLED_PREEMPTED))
            set_state(sampler, task, state);
    }
    VECTOR_FOR_EACH(tid, &gone)
        if (task_find(&sampler->tasks, *tid))
            end_task(sampler, task_find(&sampler->tasks, *tid));
    VECTOR_FREE(&found);
    announce(sampler, false);
}

void sampler_run_round(struct sampler *sampler)
{
    const struct sample_writer *writer = &sampler->writer;

    catch_up(sampler);
    look_at_sleepers(sampler);
    if (sampler->has_lost_records && writer->time - sampler->last_check >= CHECK_PERIOD_NS)
        check_tasks(sampler);
    else if (writer->has_failed ||
             (sampler->announce_every &&
              writer->bytes >= sampler->announced_at_bytes + sampler->announce_every))
        announce(sampler, writer->has_failed);
}

void sampler_flush(struct sampler *sampler)
{
    sampler_run_round(sampler);
    write_plain(&sampler->writer, SAMPLE_MARK, NULL);
}

/* Until a listing finds no thread that may have begun before its parent had a timer. */
static struct error *attach(struct sampler *sampler, pid_t pid)
{
    bool has_found = true;

    for (int round = 0; round < MOST_LISTINGS && has_found; round++) {
        AUTO_IDS id_vector tids = {0};

        has_found = false;
        list_threads_of(pid, &tids);
        VECTOR_FOR_EACH(tid, &tids) {
            if (task_find(&sampler->tasks, *tid))
                continue;
            has_found = true;
            TRY(perf_timers_add(&sampler->timers, *tid));
            process_refresh_code(&sampler->tasks, need_task(sampler, pid, *tid));
        }
    }
    check_tasks(sampler);
    return NULL;
}

struct error *sampler_open(struct sampler *sampler, const struct event_source_options *options)
{
    const struct channel_config *channel = options->channel;

    sampler->period_ns = channel->sampling.period_ns;
    sampler->is_attached = channel->sampling.is_running;
    sampler->walker = (struct stack_walker){options->stacks, NEW(struct unwind_cache)};
    if (channel->overwrite)
        sampler->announce_every =
            channel->block_size * channel->block_count / ANNOUNCEMENTS_IN_RING;
    TRY(perf_timers_open(&sampler->timers, options->cpu_count, sampler->period_ns,
                         !sampler->is_attached));
    return sample_writer_open(&sampler->writer, &options->sink,
                              options->trackers[TRACKED_PID].values.items->id);
}

struct error *sampler_start(struct sampler *sampler)
{
    const pid_t pid = (pid_t)sampler->writer.pid;

    sample_writer_move(&sampler->writer, sampler->last_look = monotonic_now(), 0);
    announce(sampler, false);
    return sampler->is_attached ? attach(sampler, pid) : perf_timers_add(&sampler->timers, pid);
}

void sampler_stop(struct sampler *sampler)
{
    /* Once the timers have stopped, nothing would tell that a thread woke during a look. */
    sampler_run_round(sampler);
    for (int round = 0; round < MOST_LAST_ROUNDS && sampler->unseen_sleepers.count; round++)
        look_at_sleepers(sampler);
    perf_timers_stop(&sampler->timers);
    catch_up(sampler);
    for (unsigned cpu = 0; cpu < sampler->timers.cpu_count; cpu++) {
        const uint64_t count = perf_untold_loss(&sampler->timers, cpu);

        if (count) {
            sample_writer_move(&sampler->writer, 0, cpu);
            take_loss(sampler, count);
        }
    }
    if (sampler->has_lost_records)
        check_tasks(sampler);
    write_plain(&sampler->writer, SAMPLE_MARK, NULL);
}

void sampler_free(struct sampler *sampler)
{
    perf_timers_close(&sampler->timers);
    sampled_tasks_free(&sampler->tasks);
    VECTOR_FOR_EACH(problem, &sampler->problems)
        error_free(*problem);
    VECTOR_FREE(&sampler->problems);
    VECTOR_FREE(&sampler->unseen_sleepers);
    free(sampler->walker.cache);
}
