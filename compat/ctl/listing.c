/* Lists of rules, and of the events that could be recorded. */
#include "base/buffer.h"
#include "config/probe_location.h"
#include "ctl/event.h"

static void append_strings(struct buffer *out, const struct rule_config *rule)
{
    buffer_append(out, rule->filter ?: "", strlen(rule->filter ?: "") + 1);
    VECTOR_FOR_EACH(name, &rule->exclusions)
        buffer_append(out, *name, strlen(*name) + 1);
    buffer_append(out, "", 1);
}

static const char *next_string(const char *string)
{
    return string + strlen(string) + 1;
}

static void describe_rule(const struct rule_config *rule, struct lttng_event *event)
{
    static const enum lttng_loglevel_type level_types[] = {
        [LEVEL_ANY] = LTTNG_EVENT_LOGLEVEL_ALL,
        [LEVEL_AT_LEAST] = LTTNG_EVENT_LOGLEVEL_RANGE,
        [LEVEL_EXACTLY] = LTTNG_EVENT_LOGLEVEL_SINGLE,
    };
    AUTO_LOCATION struct probe_location location = {0};

    COPY_INTO(event->name, rule->name);
    event->type = event_types[rule->kind < COUNT_OF(event_types) ? rule->kind : RULE_TRACEPOINT];
    event->loglevel_type = level_types[rule->level_match];
    event->loglevel = rule->level_match == LEVEL_ANY ? -1 : rule->level;
    event->enabled = rule->enabled;
    event->filter = rule->filter != NULL;
    event->exclusion = rule->exclusions.count != 0;
    if (rule->kind != RULE_PROBE && rule->kind != RULE_FUNCTION)
        return;
    error_free(probe_location_parse(rule->kind, rule->location, &location));
    COPY_INTO(event->attr.probe.symbol_name, location.symbol);
    *(location.symbol ? &event->attr.probe.offset : &event->attr.probe.addr) = location.offset;
}

static struct error *list_rules(const struct lttng_handle *handle, const char *channel_name,
                                struct lttng_event **events, int *count)
{
    AUTO_REPLY struct reply reply = {0};
    AUTO_BUFFER struct buffer strings = {0};
    enum domain domain;

    channel_name = logging_of(handle) ? logging_of(handle)->channel : channel_name;
    if (!channel_name || !events)
        return BAD_ARGUMENT;
    TRY(open_handle_for_rules(handle, &domain));
    TRY(ask_about(REQUEST_GET, handle->session_name, &reply));

    const struct channel_config *channel =
        session_config_find_channel(reply.session.config, domain, channel_name);
    if (!channel)
        return REFUSE(REFUSED_NO_CHANNEL, "Channel %s not found", channel_name);
    *count = (int)channel->rules.count;
    *events = NULL;
    if (!*count)
        return NULL;

    AUTO_FREE size_t *starts = allocate(*count, sizeof *starts);
    size_t probe_count = 0;
    for (int index = 0; index < *count; index++) {
        probe_count += channel->rules.items[index].kind == RULE_USERSPACE_PROBE;
        starts[index] = strings.size;
        append_strings(&strings, &channel->rules.items[index]);
    }

    struct event_extras *extras;
    struct lttng_userspace_probe_location *probes;

    *events = allocate(1, *count * (sizeof **events + sizeof *extras) +
                              probe_count * sizeof *probes + strings.size);
    extras = (struct event_extras *)(*events + *count);
    probes = (struct lttng_userspace_probe_location *)(extras + *count);

    char *kept = memcpy(probes + probe_count, strings.data, strings.size);
    for (int index = 0; index < *count; index++) {
        const struct rule_config *rule = &channel->rules.items[index];

        describe_rule(rule, &(*events)[index]);
        (*events)[index].extended.ptr = &extras[index];
        extras[index].strings = kept + starts[index];
        if (rule->kind == RULE_USERSPACE_PROBE)
            userspace_probe_read(rule->location, extras[index].location = probes++);
    }
    return NULL;
}

int lttng_list_events(struct lttng_handle *handle, const char *channel_name,
                      struct lttng_event **events)
{
    int count = 0;

    return status_in(handle, list_rules(handle, channel_name, events, &count)) ?: count;
}

static const char *strings_of(const struct lttng_event *event)
{
    const struct event_extras *extras = event->extended.ptr;

    return extras ? extras->strings : NULL;
}

int lttng_event_get_filter_expression(struct lttng_event *event, const char **filter)
{
    if (!event || !filter)
        return status_of(BAD_ARGUMENT);
    *filter = event->filter ? strings_of(event) : NULL;
    return 0;
}

int lttng_event_get_exclusion_name_count(struct lttng_event *event)
{
    int count = 0;

    if (!event)
        return status_of(BAD_ARGUMENT);
    for (const char *at = strings_of(event); at && *(at = next_string(at));)
        count++;
    return count;
}

int lttng_event_get_exclusion_name(struct lttng_event *event, size_t index, const char **name)
{
    if (!event || !name || index >= (size_t)lttng_event_get_exclusion_name_count(event))
        return status_of(BAD_ARGUMENT);
    for (*name = next_string(strings_of(event)); index; index--)
        *name = next_string(*name);
    return 0;
}

static int list_kernel(enum request_kind kind, struct lttng_event **events)
{
    AUTO_REPLY struct reply reply = {0};
    const int status = status_of(ask(&(struct request){.kind = kind}, &reply));

    if (status)
        return status;
    *events = allocate(reply.names.count, sizeof **events);
    for (size_t index = 0; index < reply.names.count; index++) {
        struct lttng_event *event = &(*events)[index];

        COPY_INTO(event->name, reply.names.items[index]);
        event->enabled = -1;
        if (kind == REQUEST_LIST_SYSCALLS) {
            event->type = LTTNG_EVENT_SYSCALL;
            event->flags =
                sizeof(long) == 8 ? LTTNG_EVENT_FLAG_SYSCALL_64 : LTTNG_EVENT_FLAG_SYSCALL_32;
        }
    }
    return (int)reply.names.count;
}

int lttng_list_syscalls(struct lttng_event **events)
{
    return events ? list_kernel(REQUEST_LIST_SYSCALLS, events) : status_of(BAD_ARGUMENT);
}

static struct lttng_event describe_event(const struct listed_program *program,
                                         const struct listed_event *listed)
{
    struct lttng_event event = {.loglevel = listed->level, .enabled = -1, .pid = program->pid};

    COPY_INTO(event.name, listed->name);
    return event;
}

static struct error *ask_for_programs(const struct lttng_handle *handle, struct reply *reply)
{
    enum domain domain;

    TRY(open_handle(handle, &domain));
    if (!domain_is_in_programs(domain))
        return CTL_ERROR(LTTNG_ERR_NOT_SUPPORTED, "Fields are listed for user space only");
    return ask(&(struct request){.kind = REQUEST_LIST_PROGRAMS}, reply);
}

int lttng_list_tracepoints(struct lttng_handle *handle, struct lttng_event **events)
{
    AUTO_REPLY struct reply reply = {0};
    VECTOR(struct lttng_event) all = {0};

    if (!events)
        return status_of(BAD_ARGUMENT);
    if (handle && handle->domain.type == LTTNG_DOMAIN_KERNEL)
        return list_kernel(REQUEST_LIST_TRACEPOINTS, events);

    const struct logging_domain *logging = logging_of(handle);
    const int status =
        status_of(logging ? ask(&(struct request){.kind = REQUEST_LIST_LOGGERS}, &reply)
                          : ask_for_programs(handle, &reply));
    VECTOR_FOR_EACH(program, &reply.programs) {
        if (logging && program->rule_kind != logging->kind)
            continue;
        VECTOR_FOR_EACH(event, &program->events)
            *VECTOR_ADD(&all) = describe_event(program, event);
    }
    *events = all.items;
    return status ?: (int)all.count;
}

static enum lttng_event_field_type field_type(const char *name)
{
    static const char *const names[] = {
        [LTTNG_EVENT_FIELD_INTEGER] = "integer",
        [LTTNG_EVENT_FIELD_ENUM] = "enum",
        [LTTNG_EVENT_FIELD_FLOAT] = "float",
        [LTTNG_EVENT_FIELD_STRING] = "string",
    };

    for (size_t type = LTTNG_EVENT_FIELD_INTEGER; name && type < COUNT_OF(names); type++) {
        if (strcmp(names[type], name) == 0)
            return type;
    }
    return LTTNG_EVENT_FIELD_OTHER;
}

int lttng_list_tracepoint_fields(struct lttng_handle *handle, struct lttng_event_field **fields)
{
    AUTO_REPLY struct reply reply = {0};
    VECTOR(struct lttng_event_field) all = {0};

    if (!fields)
        return status_of(BAD_ARGUMENT);

    const int status = status_of(ask_for_programs(handle, &reply));
    VECTOR_FOR_EACH(program, &reply.programs) {
        VECTOR_FOR_EACH(event, &program->events) {
            /* An event without fields is listed with a nameless one. */
            if (!event->fields.count)
                *VECTOR_ADD(&all) = (struct lttng_event_field){
                    .event = describe_event(program, event), .nowrite = true};
            VECTOR_FOR_EACH(field, &event->fields) {
                struct lttng_event_field *listed = VECTOR_ADD(&all);

                COPY_INTO(listed->field_name, field->name);
                listed->type = field_type(field->type);
                listed->event = describe_event(program, event);
                listed->nowrite = field->filter_only;
            }
        }
    }
    *fields = all.items;
    return status ?: (int)all.count;
}
