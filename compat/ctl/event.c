/* Enabling and disabling rules. */
#include "ctl/event.h"

#include "config/probe_location.h"

const enum lttng_event_type event_types[] = {
    [RULE_TRACEPOINT] = LTTNG_EVENT_TRACEPOINT,
    [RULE_SYSCALL] = LTTNG_EVENT_SYSCALL,
    [RULE_PROBE] = LTTNG_EVENT_PROBE,
    [RULE_FUNCTION] = LTTNG_EVENT_FUNCTION,
    [RULE_USERSPACE_PROBE] = LTTNG_EVENT_USERSPACE_PROBE,
};

struct ctl_rule_edit {
    const struct lttng_handle *handle;
    enum domain domain;
    const char *channel;
    int kind; /* or ANY_RULE_KIND */
    struct rule_config rule;
};

static void rule_edit_clear(struct ctl_rule_edit *wanted)
{
    rule_config_clear(&wanted->rule);
}
#define AUTO_RULE_EDIT __attribute__((cleanup(rule_edit_clear)))

struct lttng_event *lttng_event_create(void)
{
    struct lttng_event *event = allocate(1, sizeof *event + sizeof(struct event_extras));

    event->extended.ptr = event + 1;
    return event;
}

void lttng_event_destroy(struct lttng_event *event)
{
    lttng_userspace_probe_location_destroy(
        (struct lttng_userspace_probe_location *)lttng_event_get_userspace_probe_location(event));
    free(event);
}

const struct lttng_userspace_probe_location *
lttng_event_get_userspace_probe_location(const struct lttng_event *event)
{
    const struct event_extras *extras = event ? event->extended.ptr : NULL;

    return extras ? extras->location : NULL;
}

int lttng_event_set_userspace_probe_location(struct lttng_event *event,
                                             struct lttng_userspace_probe_location *location)
{
    struct event_extras *extras = event ? event->extended.ptr : NULL;

    if (!extras || extras->strings || !location)
        return status_of(BAD_ARGUMENT);
    if (extras->location != location)
        lttng_userspace_probe_location_destroy(extras->location);
    extras->location = location;
    return 0;
}

struct error *imply_first_channel(struct session_config *config, const struct lttng_handle *handle,
                                  const char *name)
{
    const struct channel_config attributes =
        channel_config_default(config->mode, DOMAIN_USER, true);

    if (handle->domain.type != LTTNG_DOMAIN_UST ||
        handle->domain.buf_type != LTTNG_BUFFER_PER_PID ||
        config_first_channel(config, DOMAIN_USER))
        return NULL;
    return config_enable_channel(config, name ?: DEFAULT_CHANNEL_NAME, &attributes);
}

static struct error *select_rules(const struct lttng_handle *handle,
                                  const struct lttng_event *event, const char *channel,
                                  struct ctl_rule_edit *wanted)
{
    TRY(open_handle_for_rules(handle, &wanted->domain));
    if (!event || !IS_TERMINATED(event->name))
        return BAD_ARGUMENT;
    wanted->handle = handle;
    wanted->channel = channel && *channel ? channel : NULL;
    wanted->rule.name = *event->name ? copy_string(event->name) : NULL;
    wanted->kind = ANY_RULE_KIND;
    for (size_t kind = 0; kind < COUNT_OF(event_types); kind++) {
        if (event_types[kind] == event->type)
            wanted->kind = (int)kind;
    }
    if (wanted->kind == ANY_RULE_KIND && event->type != LTTNG_EVENT_ALL)
        return CTL_ERROR(LTTNG_ERR_NOT_SUPPORTED, "Events of type %d are not supported",
                         event->type);
    if (logging_of(handle)) {
        if (wanted->kind != ANY_RULE_KIND && wanted->kind != RULE_TRACEPOINT)
            return BAD_ARGUMENT;
        /* As in LTTng, a channel's name is passed over. */
        wanted->channel = NULL;
        wanted->kind = logging_of(handle)->kind;
    }
    return NULL;
}

static struct error *define_rule(const struct lttng_event *event, struct ctl_rule_edit *wanted)
{
    const struct lttng_event_probe_attr *probe = &event->attr.probe;
    struct rule_config *rule = &wanted->rule;

    rule->name = rule->name ?: copy_string("*");
    rule->kind = wanted->kind == ANY_RULE_KIND ? RULE_TRACEPOINT : wanted->kind;
    if (rule->kind == RULE_USERSPACE_PROBE)
        TRY(userspace_probe_text(lttng_event_get_userspace_probe_location(event), &rule->location));
    if (rule->kind == RULE_PROBE || rule->kind == RULE_FUNCTION) {
        if (!IS_TERMINATED(probe->symbol_name))
            return BAD_ARGUMENT;
        rule->location = probe_location_format(
            *probe->symbol_name ? &(struct probe_location){.symbol = (char *)probe->symbol_name,
                                                           .offset = probe->offset}
                                : &(struct probe_location){.offset = probe->addr});
    }
    if (event->loglevel_type == LTTNG_EVENT_LOGLEVEL_ALL ||
        !domain_table[wanted->domain].has_log_levels)
        return NULL;
    if (event->loglevel_type != LTTNG_EVENT_LOGLEVEL_RANGE &&
        event->loglevel_type != LTTNG_EVENT_LOGLEVEL_SINGLE)
        return BAD_ARGUMENT;
    rule->level_match =
        event->loglevel_type == LTTNG_EVENT_LOGLEVEL_RANGE ? LEVEL_AT_LEAST : LEVEL_EXACTLY;
    rule->level = event->loglevel;
    return NULL;
}

static struct error *enable_in(struct session_config *config, void *data)
{
    const struct ctl_rule_edit *wanted = data;
    struct rule_config of_syscalls = wanted->rule;

    TRY(imply_first_channel(config, wanted->handle, wanted->channel));
    TRY(config_enable_rule(config, wanted->domain, wanted->channel, &wanted->rule));
    if (!domain_takes(wanted->domain, RULE_SYSCALL) || wanted->kind != ANY_RULE_KIND)
        return NULL;
    of_syscalls.kind = RULE_SYSCALL;
    return config_enable_rule(config, wanted->domain, wanted->channel, &of_syscalls);
}

static struct error *add_exclusions(struct rule_config *rule, int count, char **names)
{
    if (count < 0 || count > CONFIG_MAX_EXCLUSIONS || (count && !names))
        return BAD_ARGUMENT;
    for (int index = 0; index < count; index++) {
        if (!names[index])
            return BAD_ARGUMENT;
        *VECTOR_ADD(&rule->exclusions) = copy_string(names[index]);
    }
    return NULL;
}

int lttng_enable_event_with_exclusions(struct lttng_handle *handle, struct lttng_event *event,
                                       const char *channel_name, const char *filter,
                                       int exclusion_count, char **exclusions)
{
    AUTO_RULE_EDIT struct ctl_rule_edit wanted = {.rule.filter = copy_string(filter)};
    struct error *error = select_rules(handle, event, channel_name, &wanted);

    error = error ?: define_rule(event, &wanted);
    error = error ?: add_exclusions(&wanted.rule, exclusion_count, exclusions);
    return status_in(handle, error ?: edit(handle->session_name, enable_in, &wanted));
}

int lttng_enable_event_with_filter(struct lttng_handle *handle, struct lttng_event *event,
                                   const char *channel_name, const char *filter)
{
    return lttng_enable_event_with_exclusions(handle, event, channel_name, filter, 0, NULL);
}

int lttng_enable_event(struct lttng_handle *handle, struct lttng_event *event,
                       const char *channel_name)
{
    return lttng_enable_event_with_filter(handle, event, channel_name, NULL);
}

static struct error *disable_in(struct session_config *config, void *data)
{
    const struct ctl_rule_edit *wanted = data;

    return config_disable_rules(config, wanted->domain, wanted->channel, wanted->kind,
                                wanted->rule.name);
}

int lttng_disable_event_ext(struct lttng_handle *handle, struct lttng_event *event,
                            const char *channel_name, const char *filter __attribute__((unused)))
{
    AUTO_RULE_EDIT struct ctl_rule_edit wanted = {0};

    return status_in(handle, select_rules(handle, event, channel_name, &wanted)
                                 ?: edit(handle->session_name, disable_in, &wanted));
}

int lttng_disable_event(struct lttng_handle *handle, const char *name, const char *channel_name)
{
    struct lttng_event event = {.type = LTTNG_EVENT_ALL};

    return lttng_disable_event_ext(handle, COPY_INTO(event.name, name) ? &event : NULL,
                                   channel_name, NULL);
}
