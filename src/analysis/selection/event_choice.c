#include "analysis/selection/event_choice.h"

#include "analysis/activity.h"
#include "analysis/providers.h"
#include "analysis/selection/event_filter.h"
#include "analysis/spans/span_class.h"
#include "base/hash.h"
#include "base/nearest.h"
#include "shared/span_selection.h"

enum {
    /* Past these, the oldest beginnings are taken to have no end. */
    MOST_OPEN_SPANS = 1000000,
    MOST_OPEN_CALLS = 1 << 18,
};

enum half_kind {
    HALF_NONE,
    HALF_OF_SPAN,
    HALF_OF_FUNCTION,
    HALF_OF_SYSCALL,
};

struct choice_class {
    bool is_known, is_named;
    enum half_kind kind;
    bool begins;
    bool may_decide; /* it is an end with a field that the filter asks about */
    struct span_class span;
    struct task_origin origin;
    const struct field *pid, *tid, *address;
};

struct open_half {
    struct span_opening opening; /* of a span */
    uint64_t identity;
    bool passes;
    struct filter_memo *memo; /* if the end may yet decide */
};

struct choice_thread {
    VECTOR(uint8_t) calls; /* for each open one, the bits below */
    struct open_half *syscall;
};

enum {
    CALL_IS_NAMED = 1,
    CALL_PASSES = 2,
};

/* What is known during one reading of the trace. */
struct choice_pass {
    VECTOR(struct choice_class) classes;
    struct span_pairing pairing;
    VECTOR(struct choice_thread *) threads;
    struct map threads_by_id;
};

struct choice_pattern {
    char *text;
    /* Only what names no event or span is tried on calls, so `sched_*` gets no system call. */
    bool is_for_calls;
    struct error *warning; /* until it has matched something */
};

struct event_choice {
    VECTOR(struct choice_pattern) patterns;
    struct filter_node *filter;
    struct task_ids ids;
    bool is_prepared, ends_may_decide;
    struct map kept_by_ends; /* the identities of beginnings */

    struct activities *functions; /* NULL unless a pattern may name one */
    struct map named_functions;   /* from an activity's index to 1 plus whether it is named */

    struct choice_pass pass;
};

/* NULL if the event is not one of a system call. */
static const char *syscall_of(const struct event_class *class, bool *begins)
{
    const char *entry = strstr(class->name, "syscall_entry_");
    const char *leaving = strstr(class->name, "syscall_exit_");

    *begins = entry;
    if (!is_kernel_trace(class->trace))
        return NULL;
    return entry     ? entry + strlen("syscall_entry_")
           : leaving ? leaving + strlen("syscall_exit_")
                     : NULL;
}

/* A C++ function may be named without its parameters. */
static bool names_call(struct event_choice *choice, const char *name)
{
    bool is_named = false;

    VECTOR_FOR_EACH(pattern, &choice->patterns) {
        if (pattern->is_for_calls && (glob_matches(pattern->text, name, strlen(name)) ||
                                      glob_matches(pattern->text, name, strcspn(name, "(")))) {
            error_free(TAKE(pattern->warning));
            is_named = true;
        }
    }
    return is_named;
}

static __attribute__((noinline)) void learn_class(struct event_choice *choice,
                                                  const struct event_class *class)
{
    while (choice->pass.classes.count <= class->index)
        *VECTOR_ADD(&choice->pass.classes) = (struct choice_class){0};

    struct choice_class *known = &choice->pass.classes.items[class->index];
    *known = (struct choice_class){
        .is_known = true,
        .is_named = !choice->patterns.count,
        .span = span_class_of(class),
        .origin = task_origin_of(&choice->ids, class),
        .pid = event_class_pid(class),
        .tid = event_class_tid(class),
    };
    VECTOR_FOR_EACH(pattern, &choice->patterns)
        known->is_named |= pattern_names_event(pattern->text, class->name, class->model_uri);

    const char *syscall = syscall_of(class, &known->begins);
    if (known->span.half.role.kind != SPAN_NONE) {
        known->kind = HALF_OF_SPAN;
        known->begins = known->span.half.role.begins;
    } else if (syscall) {
        /* Without a thread, the halves of different threads' calls can't be told apart. */
        known->kind = known->tid ? HALF_OF_SYSCALL : HALF_NONE;
        known->is_named |= names_call(choice, syscall);
    } else if (class_matches(class, FUNCTION_ENTRY) || class_matches(class, FUNCTION_EXIT)) {
        known->kind = HALF_OF_FUNCTION;
        known->begins = class_matches(class, FUNCTION_ENTRY);
        known->address = field_if(event_class_field(class, "addr"), FIELD_INTEGER);
    }
    known->may_decide = (known->kind == HALF_OF_SPAN || known->kind == HALF_OF_SYSCALL) &&
                        !known->begins && filter_asks_about(choice->filter, class);
}

static inline struct choice_class *class_of(struct event_choice *choice,
                                            const struct event_class *class)
{
    if (class->index >= choice->pass.classes.count ||
        !choice->pass.classes.items[class->index].is_known)
        learn_class(choice, class);
    return &choice->pass.classes.items[class->index];
}

static uint32_t id_in(const struct ctf_event *event, const struct field *field)
{
    return field ? event_value(event, field)->integer : 0;
}

static uint64_t thread_key(const struct choice_class *class, const struct ctf_event *event)
{
    return task_origin_key(&class->origin, event) * UINT64_C(0x9e3779b97f4a7c15) +
           id_in(event, class->tid);
}

static struct choice_thread *thread_of(struct choice_pass *pass, const struct choice_class *class,
                                       const struct ctf_event *event)
{
    const uint64_t key = thread_key(class, event);
    struct choice_thread *thread = map_get_pointer(&pass->threads_by_id, key);

    if (!thread) {
        *VECTOR_ADD(&pass->threads) = thread = NEW(struct choice_thread);
        map_set_pointer(&pass->threads_by_id, key, thread);
    }
    return thread;
}

static bool passes(const struct event_choice *choice, const struct ctf_event *event)
{
    return !choice->filter || event_passes(choice->filter, event);
}

static void half_free(struct open_half *half)
{
    if (half)
        filter_memo_free(half->memo);
    free(half);
}

static struct open_half *open_half(struct event_choice *choice, const struct choice_class *class,
                                   const struct ctf_event *event)
{
    struct open_half *half = NEW(struct open_half);
    const uint64_t identity[] = {event->time, thread_key(class, event), class->span.half.name};

    half->identity = hash_bytes(identity, sizeof identity);
    half->passes = passes(choice, event) || map_get(&choice->kept_by_ends, half->identity);
    if (!half->passes && !choice->is_prepared)
        half->memo = filter_memo_of(choice->filter, event);
    return half;
}

/* `half` is the beginning, or NULL if that is not known. */
static bool close_half(struct event_choice *choice, const struct choice_class *class,
                       struct open_half *half, const struct ctf_event *end)
{
    bool is_kept = half ? half->passes : passes(choice, end);

    if (half && half->memo && class->may_decide && pair_passes(choice->filter, half->memo, end)) {
        is_kept = true;
        if (choice->ends_may_decide)
            map_set(&choice->kept_by_ends, half->identity, true);
    }
    half_free(half);
    return is_kept;
}

static void drop_oldest_span(struct span_pairing *pairing)
{
    struct span_opening *oldest = span_pairing_oldest(pairing);

    span_pairing_remove(pairing, oldest);
    half_free((struct open_half *)oldest);
}

static bool span_passes(struct event_choice *choice, struct choice_class *class,
                        const struct ctf_event *event)
{
    struct span_pairing *pairing = &choice->pass.pairing;
    const uint64_t process = task_origin_key(&class->origin, event) * UINT64_C(0x9e3779b97f4a7c15) +
                             id_in(event, class->pid);
    const struct span_half *half =
        span_class_read(&class->span, event, process, id_in(event, class->tid));

    if (!class->begins)
        return close_half(choice, class, (struct open_half *)span_pairing_end(pairing, half),
                          event);
    if (pairing->count == MOST_OPEN_SPANS)
        drop_oldest_span(pairing);

    struct open_half *opened = open_half(choice, class, event);
    span_pairing_begin(pairing, half, &opened->opening);
    return opened->passes;
}

static bool syscall_passes(struct event_choice *choice, const struct choice_class *class,
                           const struct ctf_event *event)
{
    struct choice_thread *thread = thread_of(&choice->pass, class, event);

    if (!class->begins)
        return close_half(choice, class, TAKE(thread->syscall), event);
    half_free(thread->syscall);
    thread->syscall = open_half(choice, class, event);
    return thread->syscall->passes;
}

static bool names_function(struct event_choice *choice, const struct choice_class *class,
                           const struct ctf_event *event)
{
    if (!choice->functions || !class->address)
        return false;

    /* Where events name no process, the first thread's id is its process's. */
    const uint32_t pid =
        task_number(&choice->functions->modules.task_ids, task_origin_key(&class->origin, event),
                    id_in(event, class->pid ?: class->tid));
    const struct activity *function =
        activity_at(choice->functions, ACTIVITY_FUNCTION, pid,
                    event_value(event, class->address)->integer, event->time);

    if (!map_get(&choice->named_functions, function->index))
        map_set(&choice->named_functions, function->index, 1 + names_call(choice, function->name));
    return map_get(&choice->named_functions, function->index) - 1;
}

static bool admits_function(struct event_choice *choice, const struct choice_class *class,
                            const struct ctf_event *event)
{
    struct choice_thread *thread = thread_of(&choice->pass, class, event);
    uint8_t verdict;

    if (!class->begins && thread->calls.count)
        verdict = thread->calls.items[--thread->calls.count];
    else
        verdict = names_function(choice, class, event) * CALL_IS_NAMED |
                  passes(choice, event) * CALL_PASSES;
    if (class->begins) {
        thread->calls.count %= MOST_OPEN_CALLS;
        *VECTOR_ADD(&thread->calls) = verdict;
    }
    return (class->is_named || verdict & CALL_IS_NAMED) && verdict & CALL_PASSES;
}

bool event_choice_admits(struct event_choice *choice, const struct ctf_event *event)
{
    if (!choice)
        return true;

    struct choice_class *class = class_of(choice, event->class);
    if (class->kind == HALF_OF_FUNCTION && (choice->filter || choice->functions))
        return admits_function(choice, class, event);
    if (class->kind == HALF_OF_SPAN && choice->filter)
        return span_passes(choice, class, event) && class->is_named;
    if (class->kind == HALF_OF_SYSCALL && choice->filter)
        return syscall_passes(choice, class, event) && class->is_named;
    return class->is_named && passes(choice, event);
}

bool event_choice_may_admit(struct event_choice *choice, const struct event_class *class)
{
    return !choice || class_of(choice, class)->is_named ||
           (choice->functions && class_of(choice, class)->kind == HALF_OF_FUNCTION);
}

static void end_pass(struct choice_pass *pass)
{
    while (pass->pairing.count)
        drop_oldest_span(&pass->pairing);
    span_pairing_free(&pass->pairing);
    VECTOR_FOR_EACH(class, &pass->classes)
        span_class_free(&class->span);
    VECTOR_FOR_EACH(thread, &pass->threads) {
        VECTOR_FREE(&(*thread)->calls);
        half_free((*thread)->syscall);
        free(*thread);
    }
    VECTOR_FREE(&pass->classes);
    VECTOR_FREE(&pass->threads);
    map_free(&pass->threads_by_id);
    *pass = (struct choice_pass){0};
}

static void check_pattern(const struct reader *reader, struct choice_pattern *pattern)
{
    struct nearest nearest = {.typed = pattern->text};
    AUTO_STRINGS string_vector spans = {0};

    for (size_t i = 0; i < reader_class_count(reader); i++) {
        const struct event_class *class = reader_class(reader, i);

        if (pattern_names_event(pattern->text, class->name, class->model_uri))
            return;
        if (span_role_of(class->model_uri).begins)
            nearest_offer(&nearest, *VECTOR_ADD(&spans) =
                                        copy_bytes(class->name, span_name_length(class->name)));
        nearest_offer(&nearest, class->name);
    }
    pattern->is_for_calls = true;
    pattern->warning = error_new("No event of the trace is named `%s`", pattern->text);
    if (nearest.best)
        pattern->warning = error_remedy(pattern->warning, "Did you mean `%s`?", nearest.best);
}

static void warn_of_idle_patterns(struct event_choice *choice)
{
    VECTOR_FOR_EACH(pattern, &choice->patterns)
        error_warn(TAKE(pattern->warning));
}

struct error *event_choice_prepare(struct event_choice *choice, const string_vector *paths)
{
    const struct reader_options quiet = reader_quiet_options();
    AUTO(reader_close) struct reader *reader = NULL;
    bool has_functions = false, may_name_function = false;

    if (!choice)
        return NULL;
    TRY(reader_open(paths, &quiet, &reader));
    task_ids_start(&choice->ids, reader);
    VECTOR_FOR_EACH(pattern, &choice->patterns)
        check_pattern(reader, pattern);
    for (size_t i = 0; i < reader_class_count(reader); i++) {
        const struct choice_class *class = class_of(choice, reader_class(reader, i));

        choice->ends_may_decide |= class->may_decide;
        has_functions |= class->kind == HALF_OF_FUNCTION;
    }
    /* Damage is left for the real reading to find, which gives the events before it. */
    for (const struct ctf_event *event; choice->ends_may_decide && (event = reader_next(reader));)
        event_choice_admits(choice, event);
    error_free(reader_take_error(reader));
    end_pass(&choice->pass);
    choice->is_prepared = true;

    VECTOR_FOR_EACH(pattern, &choice->patterns)
        may_name_function |= has_functions && pattern->is_for_calls;
    if (may_name_function) {
        choice->functions = NEW(struct activities);
        TRY(modules_read(paths, &choice->functions->modules));
    } else {
        warn_of_idle_patterns(choice);
    }
    warn_of_unknown_names(choice->filter, reader);
    return NULL;
}

struct error *event_choice_new(const string_vector *patterns, const char *filter,
                               struct event_choice **made)
{
    AUTO(event_choice_free) struct event_choice *choice = NEW(struct event_choice);

    VECTOR_FOR_EACH(pattern, patterns)
        VECTOR_ADD(&choice->patterns)->text = copy_string(*pattern);
    if (filter)
        TRY(filter_parse(filter, &choice->filter));
    *made = choice->patterns.count || choice->filter ? TAKE(choice) : NULL;
    return NULL;
}

void event_choice_free(struct event_choice *choice)
{
    if (!choice)
        return;
    warn_of_idle_patterns(choice);
    end_pass(&choice->pass);
    VECTOR_FOR_EACH(pattern, &choice->patterns)
        free(pattern->text);
    VECTOR_FREE(&choice->patterns);
    filter_node_free(choice->filter);
    task_ids_free(&choice->ids);
    map_free(&choice->kept_by_ends);
    map_free(&choice->named_functions);
    if (choice->functions)
        activities_free(choice->functions);
    free(choice->functions);
    free(choice);
}
