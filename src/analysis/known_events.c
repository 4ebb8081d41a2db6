#include "analysis/known_events.h"

#include "analysis/calls.h"
#include "analysis/heap.h"
#include "analysis/locks/locks.h"
#include "analysis/ros2/ros2.h"
#include "analysis/sampling/sampling.h"
#include "analysis/scheduling.h"
#include "analysis/spans/flows.h"
#include "analysis/spans/spans.h"
#include "analysis/threads.h"

#include <sillage/event.h>

static const struct known_event user_events[] = {
    {FUNCTION_ENTRY, on_function_entry, .fields = {"addr", "?call_site"}},
    {FUNCTION_EXIT, on_function_exit, .fields = {"?addr", "?call_site"}},
    {FUNCTION_PROVIDER CALL_SWITCH_SUFFIX, on_stack_switch, .fields = {"from", "to", "inferred"}},
    {FUNCTION_PROVIDER CALL_PROGRAM_END_SUFFIX, .handle = on_program_end},
    {STATE_DUMP_PROVIDER ":start", .handle = on_dump_start},
    {STATE_DUMP_PROVIDER ":procname", on_process_name, .fields = {"$procname"}},
    {STATE_DUMP_PROVIDER ":*", .handle = NULL},
    {LIBRARY_PROVIDER ":*", .handle = NULL},
    {0},
};

static const struct known_event kernel_events[] = {
    {"*syscall_entry_*", .handle = on_syscall_entry},
    {"*syscall_exit_*", on_syscall_exit, .fields = {"?ret"}},
    {"sched_switch", on_switch,
     .fields = {"prev_tid", "next_tid", "prev_state", "$prev_comm", "$next_comm"}},
    {"sched_wak*", on_wake_up, .fields = {"tid"}},
    {"sched_process_fork", on_fork, .fields = {"child_tid", "?child_pid"}},
    {"lttng_statedump_*", .handle = NULL},
    {0},
};

static bool bind_fields(const struct known_event *known, const struct event_class *class,
                        struct class_info *info)
{
    for (int i = 0; i < MOST_HANDLER_FIELDS && known->fields[i]; i++) {
        const char *name = known->fields[i];

        info->fields[i] = field_if(event_class_field(class, name + strspn(name, "?$")),
                                   *name == '$' ? FIELD_TEXT : FIELD_INTEGER);
        if (!info->fields[i] && *name != '?')
            return false;
    }
    return true;
}

static bool recognize(const struct known_event *known, const struct event_class *class,
                      struct class_info *info)
{
    for (; known->pattern; known++) {
        if (class_matches(class, known->pattern) && bind_fields(known, class, info)) {
            info->handle = known->handle;
            info->detail = known->detail;
            info->is_bookkeeping = true;
            return true;
        }
    }
    return false;
}

static void take_model(struct analysis *analysis, const struct event_class *class,
                       struct class_info *info)
{
    info->span = span_class_of(class);
    if (info->span.half.role.kind != SPAN_NONE) {
        AUTO_FREE char *name = copy_bytes(class->name, span_name_length(class->name));

        info->handle = info->span.half.role.begins ? on_span_begin : on_span_end;
        info->subject = activity_named(&analysis->activities, ACTIVITY_SPAN, name);
        info->is_bookkeeping = true;
    } else if (model_uri_is(class->model_uri, SILLAGE_URI_FLOW)) {
        AUTO_FREE char *name = flow_span_name(class);

        info->handle = on_flow;
        info->detail = activity_named(&analysis->activities, ACTIVITY_SPAN, name);
        analysis->has_flows = true;
    } else if (model_uri_is(class->model_uri, SILLAGE_URI_COUNTER)) {
        const struct field *value = event_class_field(class, "value");

        info->counter = field_if(value, FIELD_INTEGER) ?: field_if(value, FIELD_REAL);
        info->is_bookkeeping = info->counter;
    }
}

void class_info_of(struct analysis *analysis, const struct event_class *class,
                   struct class_info *info)
{
    *info = (struct class_info){
        .tid = event_class_tid(class),
        .pid = event_class_pid(class),
        .cpu = field_if(event_class_context(class, "cpu_id"), FIELD_INTEGER),
        .ip = field_if(event_class_context(class, "ip"), FIELD_INTEGER),
        .stack = event_class_stack(class),
        .thread_name = field_if(event_class_context(class, "procname"), FIELD_TEXT),
        .origin = task_origin_of(task_ids_of(analysis), class),
        .event = activity_named(&analysis->activities, ACTIVITY_EVENT, class->name),
        .is_kernel = is_kernel_trace(class->trace),
    };
    if (info->is_kernel)
        recognize(kernel_events, class, info);
    else if (recognize(sample_events, class, info))
        info->is_sampled = info->follows_calls = true;
    else if (!recognize(user_events, class, info))
        info->follows_calls =
            (recognize(heap_events, class, info) || recognize(lock_events, class, info) ||
             recognize(ros2_events, class, info)) &&
            info->handle;
    if (info->handle == on_function_entry || info->handle == on_function_exit)
        info->function = info->fields[0];
    if (info->handle == on_syscall_entry)
        info->subject = activity_named(&analysis->activities, ACTIVITY_SYSCALL,
                                       strstr(class->name, "_entry_") + strlen("_entry_"));
    if (class->model_uri && !info->handle)
        take_model(analysis, class, info);

    event_handler *handle = info->handle;
    info->opens_subject = handle == on_syscall_entry;
    info->follows_calls |= info->span.half.role.kind != SPAN_NONE || handle == on_function_entry ||
                           handle == on_function_exit || handle == on_stack_switch ||
                           handle == on_program_end || handle == on_dump_start ||
                           handle == on_process_name;
    info->becomes_slice = info->subject || handle == on_function_entry ||
                          handle == on_function_exit || handle == on_stack_switch ||
                          handle == on_syscall_exit || handle == on_switch;
}

struct activity *calling_site(struct analysis *analysis, const struct traced_thread *thread,
                              const struct class_info *info, const struct ctf_event *event)
{
    if (!info->ip)
        return site_of_stack(&analysis->activities, event_stack(info, event))
                   ?: activity_named(&analysis->activities, ACTIVITY_SITE, "(no ip context)");
    return activity_at(&analysis->activities, ACTIVITY_SITE, thread->pid,
                       event_value(event, info->ip)->integer, analysis->now);
}
