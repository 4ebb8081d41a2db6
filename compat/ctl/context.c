/* From LTTng's numbered contexts to the names that `add-context` takes. */
#include "shared/context/context.h"

#include "ctl/event.h"

#include <inttypes.h>
#include <linux/perf_event.h>

#define NAMED(constant, name) [LTTNG_EVENT_CONTEXT_##constant] = #name

/* The daemon refuses those that a domain does not have. */
static const char *const names[] = {
    NAMED(PID, pid),
    NAMED(PROCNAME, procname),
    NAMED(PRIO, prio),
    NAMED(NICE, nice),
    NAMED(VPID, vpid),
    NAMED(TID, tid),
    NAMED(VTID, vtid),
    NAMED(PPID, ppid),
    NAMED(VPPID, vppid),
    NAMED(PTHREAD_ID, pthread_id),
    NAMED(HOSTNAME, hostname),
    NAMED(IP, ip),
    [LTTNG_EVENT_CONTEXT_CALLSTACK_USER] = STACK_CONTEXT,
    NAMED(CGROUP_NS, cgroup_ns),
    NAMED(IPC_NS, ipc_ns),
    NAMED(MNT_NS, mnt_ns),
    NAMED(NET_NS, net_ns),
    NAMED(PID_NS, pid_ns),
    NAMED(USER_NS, user_ns),
    NAMED(UTS_NS, uts_ns),
    NAMED(TIME_NS, time_ns),
    NAMED(UID, uid),
    NAMED(EUID, euid),
    NAMED(SUID, suid),
    NAMED(GID, gid),
    NAMED(EGID, egid),
    NAMED(SGID, sgid),
    NAMED(VUID, vuid),
    NAMED(VEUID, veuid),
    NAMED(VSUID, vsuid),
    NAMED(VGID, vgid),
    NAMED(VEGID, vegid),
    NAMED(VSGID, vsgid),
};

static bool makes_field(const char *name, const char *wanted)
{
    struct sillage_field field;

    context_field(name, &field);

    AUTO_FREE char *made = (char *)field.name;
    return strcmp(name, wanted) == 0 || strcmp(made, wanted) == 0;
}

/* Of a counter's several names, the one that gives the field the name that was asked for. */
static char *counter_name(const struct lttng_event_perf_counter_ctx *counter)
{
    AUTO_STRINGS string_vector known = {0};
    const char *best = NULL;

    if (counter->type == PERF_TYPE_RAW) {
        const char *code = strstr(counter->name, "raw");
        const char *label = code && code[3] ? strpbrk(code + 4, ":_") : NULL;

        return format_string("perf:thread:raw:r%" PRIx64 ":%s", counter->config,
                             label ? label + 1 : counter->name);
    }
    context_list(&known);
    VECTOR_FOR_EACH(name, &known) {
        struct context_spec spec = {0};

        error_free(context_parse(*name, &spec));
        if (spec.kind == CONTEXT_PERF && spec.perf_type == counter->type &&
            spec.perf_config == counter->config && (!best || makes_field(*name, counter->name)))
            best = *name;
    }
    return copy_string(best);
}

struct ctl_context_edit {
    const struct lttng_handle *handle;
    enum domain domain;
    const char *channel, *name;
};

static struct error *add_to(struct session_config *config, void *data)
{
    const struct ctl_context_edit *wanted = data;

    TRY(imply_first_channel(config, wanted->handle, NULL));
    if (logging_of(wanted->handle))
        return config_add_logging_context(config, logging_of(wanted->handle)->kind, wanted->name);
    return config_add_context(config, wanted->domain, wanted->channel, wanted->name);
}

static struct error *add(const struct lttng_handle *handle,
                         const struct lttng_event_context *context, const char *channel)
{
    struct ctl_context_edit wanted = {handle, .channel = channel && *channel ? channel : NULL};
    AUTO_FREE char *made = NULL;

    TRY(open_handle_for_rules(handle, &wanted.domain));
    if (!context)
        return BAD_ARGUMENT;
    if (context->ctx == LTTNG_EVENT_CONTEXT_PERF_THREAD_COUNTER &&
        IS_TERMINATED(context->u.perf_counter.name))
        wanted.name = made = counter_name(&context->u.perf_counter);
    else if (context->ctx == LTTNG_EVENT_CONTEXT_APP_CONTEXT)
        wanted.name = made = format_string("$app.%s:%s", context->u.app_ctx.provider_name ?: "",
                                           context->u.app_ctx.ctx_name ?: "");
    else if ((size_t)context->ctx < COUNT_OF(names))
        wanted.name = names[context->ctx];
    if (!wanted.name)
        return REFUSE(REFUSED_CONTEXT, "Sillage has no such context (type %d)", context->ctx);
    return edit(handle->session_name, add_to, &wanted);
}

int lttng_add_context(struct lttng_handle *handle, struct lttng_event_context *context,
                      const char *event_name __attribute__((unused)), const char *channel_name)
{
    return status_in(handle, add(handle, context, channel_name));
}
