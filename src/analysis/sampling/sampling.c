/* Follows each sampled thread on and off the CPU, and decides how much time each stack stands for.
 */
#include "analysis/sampling/paths.h"
#include "analysis/scheduling.h"
#include "analysis/threads.h"
#include "base/list.h"
#include "shared/sample_events.h"
#include "shared/stack_table.h"

#include <sys/param.h>

enum {
    /* The sampler looks more often than this, so a wait that it missed by chance is shorter. */
    BRIEF_WAIT_NS = 10000000,
    WITNESSES_AT_ONCE = 64,
    MOST_PROBLEMS = 16,
};

/* One recording's samples. */
struct sampled_run {
    uint64_t period; /* 0 until its settings have been read */
    bool sees_kernel;
    int64_t latest;
};

struct seen_wait {
    const struct activity *call; /* NULL if it has not been seen */
    uint64_t stack, interval;
};

/* A wait that was shorter than the time between two looks, and was seen all the same. */
struct brief_witness {
    struct seen_wait wait;
    int64_t begin;
    uint64_t duration;
};

struct sampled_thread {
    struct traced_thread *thread;
    const struct sampled_run *run;
    struct activity *program;
    enum sampled_state state;
    bool is_selected; /* the event that began the state was */
    uint32_t cpu;
    int64_t since;

    /* Its time on the CPU until `counted_until`, less what samples stand for. */
    int64_t unsampled, counted_until;
    struct seen_wait wait;
    struct stack_time missed; /* the brief waits that no look has seen or stood for */
    uint64_t longest_missed;
    VECTOR(struct brief_witness) witnesses;
};

static struct stack_time time_of(const struct sampled_thread *sampled, uint64_t stack, int64_t time,
                                 uint64_t duration, uint64_t count)
{
    return (struct stack_time){sampled->thread, sampled->program, stack, time, duration, count};
}

/* The part of a stretch of the thread's present state that the report is about. */
static uint64_t counted_part(const struct analysis *analysis, const struct sampled_thread *sampled,
                             int64_t begin, int64_t end)
{
    begin = MAX(begin, analysis->range_begin);
    return sampled->is_selected && end > begin ? (uint64_t)end - begin : 0;
}

/*
 * The timer fires after each period on the CPU, so periods with no sample were spent where it takes
 * none. It has a phase of its own on each CPU, so `slack` periods may yet get theirs.
 */
static void settle_unsampled(struct analysis *analysis, struct sampled_thread *sampled, int slack)
{
    const int64_t period = (int64_t)sampled->run->period;
    const int64_t periods = sampled->unsampled / period - slack;
    const struct stack_time spent =
        time_of(sampled, STACK_NONE, sampled->counted_until, periods * period, periods);

    if (periods <= 0 || sampled->run->sees_kernel)
        return;
    sampled->unsampled -= periods * period;
    paths_add_cpu_time(analysis, &spent, USE_HIDDEN_KERNEL);
}

static void count_running(struct analysis *analysis, struct sampled_thread *sampled, int64_t end)
{
    sampled->unsampled += (int64_t)counted_part(analysis, sampled, sampled->counted_until, end);
    sampled->counted_until = end;
}

/*
 * The chance that a brief wait is seen is its part of the time between two looks, so the rest of
 * that time is what is missed of its kind, on average. The time that was really missed is shared
 * out in that proportion. What is far more than expected belongs to waits too brief to be seen.
 */
static void share_missed_waits(struct analysis *analysis, struct sampled_thread *sampled)
{
    struct stack_time *missed = &sampled->missed;
    double expected = 0;

    VECTOR_FOR_EACH(witness, &sampled->witnesses)
        expected += (double)(witness->wait.interval - witness->duration);

    const double scale = MIN((double)missed->duration / MAX(expected, 1), 2);
    double count = 0;
    VECTOR_FOR_EACH(witness, &sampled->witnesses) {
        const double share = scale * (double)(witness->wait.interval - witness->duration);

        count += share / (double)witness->duration;

        const struct stack_time spent = time_of(sampled, witness->wait.stack, witness->begin,
                                                MIN((uint64_t)(share + 1), missed->duration),
                                                MIN((uint64_t)count, missed->count));
        count -= (double)spent.count;
        missed->duration -= spent.duration;
        missed->count -= spent.count;
        if (spent.duration)
            paths_add_wait(analysis, &spent, witness->wait.call, 0);
    }
    VECTOR_FREE(&sampled->witnesses);
}

static void count_wait(struct analysis *analysis, struct sampled_thread *sampled, int64_t end)
{
    const uint64_t duration = counted_part(analysis, sampled, sampled->since, end);
    const struct seen_wait *wait = &sampled->wait;
    struct stack_time *missed = &sampled->missed;
    const struct stack_time spent =
        time_of(sampled, wait->stack, end - (int64_t)duration, duration, 1);

    if (!duration)
        return;
    if (!wait->call && duration < BRIEF_WAIT_NS) {
        *missed = time_of(sampled, STACK_NONE, spent.time, missed->duration + duration,
                          missed->count + 1);
        sampled->longest_missed = MAX(sampled->longest_missed, duration);
        return;
    }
    if (sampled->witnesses.count == WITNESSES_AT_ONCE)
        share_missed_waits(analysis, sampled);
    if (duration < wait->interval)
        *VECTOR_ADD(&sampled->witnesses) = (struct brief_witness){*wait, spent.time, duration};
    paths_add_wait(analysis, &spent, wait->call, duration);
}

static void end_state(struct analysis *analysis, struct sampled_thread *sampled, int64_t end)
{
    static const enum thread_state states[] = {[SAMPLED_RUNNING] = STATE_RUNNING,
                                               [SAMPLED_PREEMPTED] = STATE_PREEMPTED,
                                               [SAMPLED_BLOCKED] = STATE_BLOCKED};
    const uint64_t duration = counted_part(analysis, sampled, sampled->since, end);

    if (sampled->state == SAMPLED_RUNNING) {
        count_running(analysis, sampled, end);
        settle_unsampled(analysis, sampled, 1);
    } else if (sampled->state == SAMPLED_BLOCKED) {
        count_wait(analysis, sampled, end);
    }
    if (sampled->state != SAMPLED_UNKNOWN && duration && !analysis->sampling->kernel_tells_states)
        scheduling_add_stretch(analysis, sampled->thread,
                               &(struct thread_stretch){states[sampled->state],
                                                        end - (int64_t)duration, end,
                                                        sampled->wait.call, sampled->cpu});
}

static void begin_state(struct analysis *analysis, struct sampled_thread *sampled,
                        enum sampled_state state, const struct class_info *info,
                        const struct ctf_event *event)
{
    sampled->state = state;
    sampled->since = sampled->counted_until = analysis->now;
    sampled->is_selected = analysis->is_selected;
    sampled->cpu = info->cpu ? event_value(event, info->cpu)->integer : MOST_CPUS;
    sampled->wait = (struct seen_wait){0};
}

/* The map holds the distance from INT64_MIN, which leaves 0 for a program that it lacks. */
static void add_to_program(struct sample_profile *profile, const struct activity *program,
                           int64_t time)
{
    const uint64_t sum = map_get(&profile->unsampled, program->index) ?: (uint64_t)INT64_MIN;

    map_set(&profile->unsampled, program->index, sum + time);
}

/* At its end, or at that of its program. */
static void close_accounts(struct analysis *analysis, struct sampled_thread *sampled)
{
    settle_unsampled(analysis, sampled, 0);
    add_to_program(analysis->sampling, sampled->program, sampled->unsampled);
    share_missed_waits(analysis, sampled);
    if (sampled->missed.duration)
        paths_add_wait(analysis, &sampled->missed, NULL,
                       MIN(sampled->longest_missed, sampled->missed.duration));
    sampled->unsampled = 0;
    sampled->longest_missed = 0;
    sampled->missed = (struct stack_time){0};
}

static void end_thread(struct analysis *analysis, struct sampled_thread *sampled, int64_t end)
{
    if (sampled->state != SAMPLED_UNKNOWN)
        sampled->thread->last_seen = MAX(sampled->thread->last_seen, end);
    end_state(analysis, sampled, end);
    close_accounts(analysis, sampled);
    sampled->state = SAMPLED_UNKNOWN;
}

static struct sampled_run *run_of(struct analysis *analysis, const struct ctf_event *event)
{
    struct sampled_run *run =
        map_get_pointer(&analysis->sampling->runs, event->class->trace->index);

    run->latest = analysis->now;
    return run;
}

/* NULL until the settings, which in a snapshot count only once every CPU's events have begun. */
static struct sampled_thread *sampled_of(struct analysis *analysis, struct traced_thread *thread,
                                         const struct ctf_event *event)
{
    struct sample_profile *profile = analysis->sampling;
    const struct sampled_run *run = run_of(analysis, event);
    struct sampled_thread *sampled = map_get_pointer(&profile->threads_by_tid, thread->tid);

    if (!run->period)
        return NULL;
    if (!sampled) {
        *VECTOR_ADD(&profile->threads) = sampled = NEW(struct sampled_thread);
        sampled->thread = thread;
        sampled->program = activity_named(&analysis->activities, ACTIVITY_PROGRAM, "(unknown)");
        map_set_pointer(&profile->threads_by_tid, thread->tid, sampled);
    }
    sampled->run = run;
    return sampled;
}

static void on_settings(struct analysis *analysis, struct traced_thread *thread,
                        const struct class_info *info, const struct ctf_event *event)
{
    struct sampled_run *run = run_of(analysis, event);
    const uint32_t period = integer_field(info, event, 0);

    (void)thread;
    if (analysis->beginning == BEGINNING_DOUBTFUL || !period)
        return;
    run->period = period;
    run->sees_kernel = integer_field(info, event, 1);
    if (!integer_field(info, event, 2))
        return;
    /* After a loss, a thread is known to have run only until its last sample. */
    VECTOR_FOR_EACH(each, &analysis->sampling->threads) {
        if ((*each)->run == run && (*each)->state == SAMPLED_RUNNING) {
            end_state(analysis, *each, (*each)->counted_until);
            (*each)->state = SAMPLED_UNKNOWN;
        }
    }
}

static char *text_field(const struct class_info *info, const struct ctf_event *event, int nth)
{
    const struct value *value = event_value(event, info->fields[nth]);

    return copy_bytes(value->text, value->length);
}

static void on_thread(struct analysis *analysis, struct traced_thread *thread,
                      const struct class_info *info, const struct ctf_event *event)
{
    struct sampled_thread *sampled = sampled_of(analysis, thread, event);
    const uint64_t state = integer_field(info, event, 2);
    AUTO_FREE char *name = text_field(info, event, 1);
    struct activity *program =
        activity_named(&analysis->activities, ACTIVITY_PROGRAM, *name ? name : "(unknown)");

    thread_rename(thread, event_value(event, info->fields[0]));
    if (!sampled || state > SAMPLED_BLOCKED)
        return;
    if (program != sampled->program) {
        if (sampled->state == SAMPLED_RUNNING)
            count_running(analysis, sampled, analysis->now);
        close_accounts(analysis, sampled);
        sampled->program = program;
    }
    if (state != sampled->state)
        begin_state(analysis, sampled, state, info, event);
}

static void on_tick(struct analysis *analysis, struct traced_thread *thread,
                    const struct class_info *info, const struct ctf_event *event)
{
    struct sampled_thread *sampled = sampled_of(analysis, thread, event);

    if (!sampled)
        return;

    const struct stack_time spent =
        time_of(sampled, integer_field(info, event, 0), analysis->now, sampled->run->period, 1);
    const bool was_running = sampled->state == SAMPLED_RUNNING;
    if (!was_running)
        begin_state(analysis, sampled, SAMPLED_RUNNING, info, event);
    count_running(analysis, sampled, analysis->now);
    if (analysis->is_before_range)
        return;
    if (was_running && sampled->is_selected)
        sampled->unsampled -= (int64_t)spent.duration;
    settle_unsampled(analysis, sampled, 1);
    if (analysis->is_selected)
        paths_add_cpu_time(analysis, &spent,
                           integer_field(info, event, 1) ? USE_KERNEL : USE_OWN_CODE);
}

static void on_sampled_switch(struct analysis *analysis, struct traced_thread *thread,
                              const struct class_info *info, const struct ctf_event *event)
{
    struct sampled_thread *sampled = sampled_of(analysis, thread, event);
    const enum sampled_state state = *(const enum sampled_state *)info->detail;

    if (!sampled)
        return;
    /* If the switch in between was lost, the time cannot be told apart. */
    if ((sampled->state == SAMPLED_RUNNING) != (state == SAMPLED_RUNNING))
        end_state(analysis, sampled, analysis->now);
    begin_state(analysis, sampled, state, info, event);
    thread->switches += state != SAMPLED_RUNNING && analysis->is_selected &&
                        !analysis->is_before_range && !analysis->sampling->kernel_tells_states;
}

static void on_wait(struct analysis *analysis, struct traced_thread *thread,
                    const struct class_info *info, const struct ctf_event *event)
{
    struct sampled_thread *sampled = sampled_of(analysis, thread, event);
    AUTO_FREE char *call = text_field(info, event, 2);

    if (sampled && sampled->state == SAMPLED_BLOCKED)
        sampled->wait = (struct seen_wait){
            activity_named(&analysis->activities, ACTIVITY_SYSCALL, call),
            integer_field(info, event, 0), MIN(integer_field(info, event, 1), BRIEF_WAIT_NS)};
}

static void on_thread_exit(struct analysis *analysis, struct traced_thread *thread,
                           const struct class_info *info, const struct ctf_event *event)
{
    struct sampled_thread *sampled = sampled_of(analysis, thread, event);

    (void)info;
    if (sampled)
        end_thread(analysis, sampled, analysis->now);
}

static void on_mark(struct analysis *analysis, struct traced_thread *thread,
                    const struct class_info *info, const struct ctf_event *event)
{
    (void)thread;
    (void)info;
    run_of(analysis, event);
}

static void on_problem(struct analysis *analysis, struct traced_thread *thread,
                       const struct class_info *info, const struct ctf_event *event)
{
    string_vector *problems = &analysis->sampling->problems;
    AUTO_FREE char *cause = text_field(info, event, 0);
    AUTO_FREE char *remedy = text_field(info, event, 1);
    AUTO_FREE char *text = format_string("%s. %s", cause, remedy);

    (void)thread;
    if (problems->count < MOST_PROBLEMS && !strings_contain(problems, text))
        *VECTOR_ADD(problems) = TAKE(text);
}

const struct known_event sample_events[] = {
    {SAMPLE_PROVIDER ":settings", on_settings, .fields = {"period", "sees_kernel", "follows_loss"}},
    {SAMPLE_PROVIDER ":thread", on_thread, .fields = {"$name", "$program", "state"}},
    {SAMPLE_PROVIDER ":tick", on_tick, .fields = {STACK_FIELD, "in_kernel"}},
    {SAMPLE_PROVIDER ":running", on_sampled_switch,
     .detail = &(enum sampled_state){SAMPLED_RUNNING}},
    {SAMPLE_PROVIDER ":preempted", on_sampled_switch,
     .detail = &(enum sampled_state){SAMPLED_PREEMPTED}},
    {SAMPLE_PROVIDER ":blocked", on_sampled_switch,
     .detail = &(enum sampled_state){SAMPLED_BLOCKED}},
    {SAMPLE_PROVIDER ":wait", on_wait, .fields = {STACK_FIELD, "interval", "$call"}},
    {SAMPLE_PROVIDER ":exit", .handle = on_thread_exit},
    {SAMPLE_PROVIDER ":mark", .handle = on_mark},
    {SAMPLE_PROVIDER ":problem", on_problem, .fields = {"$cause", "$remedy"}},
    {0},
};

struct sample_profile *sampling_new(void)
{
    struct sample_profile *profile = NEW(struct sample_profile);

    tree_start(&profile->on_cpu);
    tree_start(&profile->off_cpu);
    return profile;
}

void sampling_prepare(struct analysis *analysis)
{
    struct sample_profile *profile = analysis->sampling;

    for (size_t at = 0; at < reader_class_count(analysis->reader); at++) {
        const struct opened_trace *trace = reader_class(analysis->reader, at)->trace;

        profile->kernel_tells_states |= analysis->infos[at].handle == on_switch;
        if (analysis->infos[at].is_sampled && !sampling_owns_trace(analysis, trace))
            map_set_pointer(&profile->runs, trace->index,
                            *VECTOR_ADD(&profile->all_runs) = NEW(struct sampled_run));
    }
}

bool sampling_owns_trace(const struct analysis *analysis, const struct opened_trace *trace)
{
    return map_get(&analysis->sampling->runs, trace->index);
}

void sampling_forget_states(struct analysis *analysis)
{
    VECTOR_FOR_EACH(sampled, &analysis->sampling->threads)
        (*sampled)->state = SAMPLED_UNKNOWN;
}

void sampling_finish(struct analysis *analysis)
{
    struct sample_profile *profile = analysis->sampling;

    VECTOR_FOR_EACH(each, &profile->threads)
        end_thread(analysis, *each, analysis->is_past_range ? analysis->now : (*each)->run->latest);
    for (size_t slot = 0; slot < profile->unsampled.capacity; slot++) {
        const struct map_entry *entry = &profile->unsampled.entries[slot];
        const int64_t time = (int64_t)(entry->value - (uint64_t)INT64_MIN);

        if (entry->value && time > 0)
            paths_add_cpu_time(
                analysis,
                &(struct stack_time){.program = analysis->activities.all.items[entry->key],
                                     .duration = time},
                USE_UNSAMPLED);
    }
    paths_finish(analysis);
}

void sampling_free(struct sample_profile *profile)
{
    VECTOR_FOR_EACH(thread, &profile->threads) {
        VECTOR_FREE(&(*thread)->witnesses);
        free(*thread);
    }
    VECTOR_FOR_EACH(run, &profile->all_runs)
        free(*run);
    VECTOR_FREE(&profile->threads);
    VECTOR_FREE(&profile->all_runs);
    VECTOR_FREE(&profile->sites);
    VECTOR_FREE(&profile->paths);
    string_vector_free(&profile->problems);
    map_free(&profile->paths_by_key);
    map_free(&profile->sites_by_key);
    map_free(&profile->functions_by_frame);
    map_free(&profile->threads_by_tid);
    map_free(&profile->runs);
    map_free(&profile->unsampled);
    tree_free(&profile->on_cpu);
    tree_free(&profile->off_cpu);
    free(profile);
}
