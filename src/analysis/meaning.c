/* Which events the analysis understands. */
#include "analysis/calls.h"
#include "analysis/handlers.h"
#include "analysis/heap.h"
#include "analysis/locks.h"
#include "analysis/spans.h"
#include "base/glob.h"

#include <sillage/event.h>

static const struct known_event user_events[] = {
    {"lttng_ust_cyg_profile*:func_entry", on_function_entry, {"addr", "?call_site"}},
    {"lttng_ust_cyg_profile*:func_exit", on_function_exit, {"?addr", "?call_site"}},
    {CALL_PROVIDERS CALL_SWITCH_SUFFIX, on_stack_switch, {"from", "to", "inferred"}},
    {CALL_PROVIDERS CALL_PROGRAM_END_SUFFIX, on_program_end, {0}},
    {"lttng_ust_statedump:start", on_dump_start, {0}},
    {"lttng_ust_statedump:procname", on_process_name, {"$procname"}},
    {"lttng_ust_statedump:*", NULL, {0}},
    {"lttng_ust_lib:*", NULL, {0}},
    {0},
};

static const struct known_event kernel_events[] = {
    {"*syscall_entry_*", on_syscall_entry, {0}},
    {"*syscall_exit_*", on_syscall_exit, {"?ret"}},
    {"sched_switch", on_switch, {"prev_tid", "next_tid", "prev_state", "$prev_comm", "$next_comm"}},
    {"sched_wak*", on_wake_up, {"tid"}},
    {"sched_process_fork", on_fork, {"child_tid", "?child_pid"}},
    {"lttng_statedump_*", NULL, {0}},
    {0},
};

static const struct field *integer_context(const struct event_class *class, const char *name)
{
    return field_if(event_class_context(class, name), FIELD_INTEGER);
}

static bool bind_fields(const struct known_event *known, const struct event_class *class,
                        struct meaning *meaning)
{
    for (int i = 0; i < MOST_MEANINGFUL_FIELDS && known->fields[i]; i++) {
        const char *name = known->fields[i];

        meaning->fields[i] = field_if(event_class_field(class, name + strspn(name, "?$")),
                                      *name == '$' ? FIELD_TEXT : FIELD_INTEGER);
        if (!meaning->fields[i] && *name != '?')
            return false;
    }
    return true;
}

static bool recognize(const struct known_event *known, const struct event_class *class,
                      struct meaning *meaning)
{
    for (; known->pattern; known++) {
        if (glob_matches(known->pattern, class->name, strlen(class->name)) &&
            bind_fields(known, class, meaning)) {
            meaning->handle = known->handle;
            meaning->is_bookkeeping = true;
            return true;
        }
    }
    return false;
}

static void take_model(struct analysis *analysis, const struct event_class *class,
                       struct meaning *meaning)
{
    meaning->span = span_class_of(class);
    if (meaning->span.half.role.kind != SPAN_NONE) {
        AUTO_FREE char *name = copy_bytes(class->name, span_name_length(class->name));

        meaning->handle = meaning->span.half.role.begins ? on_span_begin : on_span_end;
        meaning->subject = activity_named(&analysis->activities, ACTIVITY_SPAN, name);
        meaning->is_bookkeeping = true;
    } else if (model_uri_is(class->model_uri, SILLAGE_URI_COUNTER)) {
        const struct field *value = event_class_field(class, "value");

        meaning->counter = field_if(value, FIELD_INTEGER) ?: field_if(value, FIELD_REAL);
        meaning->is_bookkeeping = meaning->counter;
    }
}

void meaning_of_class(struct analysis *analysis, const struct event_class *class,
                      struct meaning *meaning)
{
    *meaning = (struct meaning){
        .tid = integer_context(class, "vtid") ?: integer_context(class, "tid"),
        .pid = integer_context(class, "vpid") ?: integer_context(class, "pid"),
        .cpu = integer_context(class, "cpu_id"),
        .ip = integer_context(class, "ip"),
        .thread_name = field_if(event_class_context(class, "procname"), FIELD_TEXT),
        .origin = task_origin_of(task_ids_of(analysis), class),
        .event = activity_named(&analysis->activities, ACTIVITY_EVENT, class->name),
        .is_kernel = is_kernel_trace(class->trace),
    };
    if (meaning->is_kernel)
        recognize(kernel_events, class, meaning);
    else if (!recognize(user_events, class, meaning))
        meaning->follows_calls =
            (recognize(heap_events, class, meaning) || recognize(lock_events, class, meaning)) &&
            meaning->handle;
    if (meaning->handle == on_function_entry || meaning->handle == on_function_exit)
        meaning->function = meaning->fields[0];
    if (meaning->handle == on_syscall_entry)
        meaning->subject = activity_named(&analysis->activities, ACTIVITY_SYSCALL,
                                          strstr(class->name, "_entry_") + strlen("_entry_"));
    if (class->model_uri && !meaning->handle)
        take_model(analysis, class, meaning);

    event_handler *handle = meaning->handle;
    meaning->opens_subject = handle == on_syscall_entry;
    meaning->follows_calls |= meaning->span.half.role.kind != SPAN_NONE ||
                              handle == on_function_entry || handle == on_function_exit ||
                              handle == on_stack_switch || handle == on_program_end ||
                              handle == on_dump_start || handle == on_process_name;
    meaning->becomes_slice = meaning->subject || handle == on_function_entry ||
                             handle == on_function_exit || handle == on_stack_switch ||
                             handle == on_syscall_exit || handle == on_switch;
}

struct activity *calling_site(struct analysis *analysis, const struct traced_thread *thread,
                              const struct meaning *meaning, const struct ctf_event *event)
{
    if (!meaning->ip)
        return activity_named(&analysis->activities, ACTIVITY_SITE, "(no ip context)");
    return activity_at(&analysis->activities, ACTIVITY_SITE, thread->pid,
                       event_value(event, meaning->ip)->integer, analysis->now);
}
