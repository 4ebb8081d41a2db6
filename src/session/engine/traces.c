#include "session/engine/traces.h"

#include "base/units.h"
#include "ctf/folder_names.h"
#include "session/engine/engine.h"
#include "shared/context/context.h"
#include "sources/source.h"

#include <ctype.h>
#include <stdio.h>
#include <time.h>

static struct trace_writer *find_trace(const struct session *session, const char *folder)
{
    VECTOR_FOR_EACH(trace, &session->traces) {
        if (strcmp((*trace)->folder, folder) == 0)
            return *trace;
    }
    return NULL;
}

static struct trace_writer *need_trace(struct session *session, const char *folder,
                                       struct ctf_trace identity)
{
    struct trace_writer *trace = find_trace(session, folder);

    if (trace)
        return trace;
    identity.name = session->config->name;
    identity.is_ctf_2 = session->config->trace_format == TRACE_FORMAT_CTF_2;
    identity.is_compressed = session->config->compresses;
    identity.tracer_environment = session->engine->trace_environment;
    identity.created = session->config->created;
    /* The relay reads a live session's as text, and makes packets of it for each viewer. */
    identity.has_metadata_packets =
        session->config->imitates_lttng && session->config->mode != SESSION_LIVE;
    identity.clock = &session->state.clock;
    identity.clock_offset = session->state.clock_offset;
    uuid_from_seed(identity.uuid, session->state.seed, folder);
    trace = trace_new(folder, &identity);
    return *VECTOR_ADD(&session->traces) = trace;
}

struct trace_writer *trace_of_user(struct session *session, size_t index, uid_t user)
{
    const enum domain domain = session->config->channels.items[index].domain;
    AUTO_FREE char *folder =
        domain_is_in_programs(domain)
            ? format_string(CTF_PER_USER_FOLDER "/%u/%zu-bit", user, 8 * sizeof(long))
            : copy_string(domain_table[domain].folder);

    return need_trace(session, folder,
                      (struct ctf_trace){.is_kernel = domain == DOMAIN_KERNEL, .user = user});
}

/* The channels of one process share a folder, but no two buffers may share a stream. */
static bool folder_is_free(const struct session *session, size_t index, const char *folder,
                           uid_t user)
{
    const struct trace_writer *trace = find_trace(session, folder);
    struct store *store = session->output.store;

    if (trace)
        return trace->identity.user == user &&
               (index >= trace->classes.count || !trace->classes.items[index].used);

    AUTO_FREE char *metadata = format_string("%s%s/metadata", session->output.prefix, folder);
    return !store || !store->kind->size(store, metadata);
}

/* A program can write all of a buffer's label, and it is about to be part of a path. */
static char *name_for_path(const char *text, size_t size)
{
    char *name = copy_bytes(text, size);

    for (char *at = name; *at; at++) {
        if (!isascii(*at) || !isgraph(*at) || *at == '/' || (at == name && *at == '.'))
            *at = '_';
    }
    return name;
}

struct trace_writer *trace_of_process(struct session *session, size_t index,
                                      struct channel_buffer *buffer, pid_t pid)
{
    struct channel_memory *label = buffer->memory;
    const uint32_t noted = LOAD(&label->folder, RELAXED);
    const int64_t created = label->created;

    /* The next daemon may know the container by another of its programs, but needs this folder. */
    if (buffer->ipc->container && !noted)
        snprintf(label->container, sizeof label->container, "%s", buffer->ipc->name);

    AUTO_FREE char *program = copy_bytes(label->program, sizeof label->program);
    AUTO_FREE char *name = name_for_path(program, strlen(program));
    AUTO_FREE char *container = name_for_path(label->container, sizeof label->container);
    AUTO_FREE char *stem = buffer->is_containers
                               ? format_string(CTF_PER_CONTAINER_FOLDER "/%s", container)
                               : format_string(CTF_PER_PROCESS_FOLDER "/%s-%d-%s", name, pid,
                                               show_stamp(created).text);
    /* The folders of another user or a container end in a mark, which no name can imitate. */
    AUTO_FREE char *mark = buffer->ipc->container
                               ? format_string("-ipc%u-uid%u", buffer->ipc->container, buffer->user)
                           : buffer->user == geteuid() ? copy_string("")
                                                       : format_string("-uid%u", buffer->user);
    const struct ctf_trace identity = {.user = buffer->user,
                                       .container = buffer->ipc->container ? container : NULL,
                                       .ipc_namespace = buffer->ipc->container,
                                       .program = buffer->is_containers ? NULL : program,
                                       .pid = pid,
                                       .joined = created};

    for (uint32_t copy = noted ?: 1;; copy++) {
        AUTO_FREE char *folder = copy == 1 ? format_string("%s%s", stem, mark)
                                           : format_string("%s.%u%s", stem, copy, mark);

        if (noted || folder_is_free(session, index, folder, buffer->user)) {
            STORE(&label->folder, copy, RELAXED);
            return need_trace(session, folder, identity);
        }
    }
}

/* Programs leave this one out of the events that acquire nothing, while it is the last. */
static size_t count_common_contexts(const struct session *session, size_t index)
{
    const string_vector *contexts = &session->config->channels.items[index].contexts;
    const size_t count = session->state.channels.items[index].common_contexts;

    return count - (count && strcmp(contexts->items[count - 1], ACQUIRING_STACK_CONTEXT) == 0);
}

void traces_describe_channel(struct session *session, size_t index, struct trace_writer *trace)
{
    const struct channel_config *config = &session->config->channels.items[index];
    const string_vector *names = &config->contexts;
    const struct event_source_ops *source = domain_source(config->domain);
    struct sillage_field fields[CONFIG_MAX_CONTEXTS];

    for (size_t at = 0; at < names->count; at++)
        (source ? source->context_field : context_field)(names->items[at], &fields[at]);
    trace_set_class(
        trace, index,
        (struct ctf_stream_traits){config->blocking_timeout_us != 0, config->per_channel}, fields,
        names->count, count_common_contexts(session, index));
    for (size_t at = 0; at < names->count; at++)
        free((char *)fields[at].name);
}

static bool is_in_use(const struct session *session, const struct trace_writer *trace)
{
    FOR_EACH_BUFFER(buffer, session) {
        if (buffer->drain.group.trace == trace)
            return true;
    }
    for (size_t index = 0;
         index < session->channels.count && !trace->identity.program && !trace->identity.container;
         index++) {
        if (history_find(session, index, trace->identity.user))
            return true;
    }
    return false;
}

void traces_drop_unused(struct session *session)
{
    for (size_t index = session->traces.count; index--;) {
        if (!is_in_use(session, session->traces.items[index])) {
            trace_free(session->traces.items[index]);
            VECTOR_REMOVE(&session->traces, index);
        }
    }
}

struct history *history_find(const struct session *session, size_t index, uid_t user)
{
    VECTOR_FOR_EACH(history, &session->state.channels.items[index].histories) {
        if (history->user == user)
            return history;
    }
    return NULL;
}

static char *to_hexadecimal(const void *bytes, size_t size)
{
    char *text = allocate(2 * size + 1, 1);

    for (size_t at = 0; at < size; at++)
        snprintf(&text[2 * at], 3, "%02x", ((const uint8_t *)bytes)[at]);
    return text;
}

void history_note(struct session *session, const struct channel_buffer *buffer)
{
    const struct stream_group *group = &buffer->drain.group;
    struct history *history =
        history_find(session, group->stream_id, buffer->user)
            ?: VECTOR_ADD(&session->state.channels.items[group->stream_id].histories);

    history->user = buffer->user;
    history->places.count = 0;
    for (uint32_t ring = 0; ring < ring_count(&group->map.geometry); ring++)
        *VECTOR_ADD(&history->places) = buffer->drain.streams[ring].state.place;
    while (history->places.count && !history->places.items[history->places.count - 1].epoch)
        history->places.count--;

    VECTOR_FOR_EACH(event, &history->events)
        free(event->flat);
    history->events.count = 0;
    pthread_mutex_lock(&group->trace->lock);

    const struct stream_class *class = &group->trace->classes.items[group->stream_id];
    for (uint32_t id = 0; id < class->events.count && session->engine->policy.state_directory;
         id++) {
        const struct flat_description *flat = class->events.items[id].flat;

        if (flat)
            *VECTOR_ADD(&history->events) =
                (struct saved_event){id, to_hexadecimal(flat, flat->size)};
    }
    pthread_mutex_unlock(&group->trace->lock);
}

static void restore_event(struct trace_writer *trace, size_t index, const struct saved_event *event)
{
    const size_t size = event->flat ? strlen(event->flat) / 2 : 0;
    AUTO_FREE uint8_t *flat = allocate(size + 1, 1);

    for (size_t at = 0; at < size; at++)
        flat[at] = strtoul((char[]){event->flat[2 * at], event->flat[2 * at + 1], 0}, NULL, 16);
    trace_learn_event(trace, index, event->id, flat, size);
}

void histories_restore(struct session *session)
{
    for (size_t index = 0; index < session->channels.count; index++) {
        VECTOR_FOR_EACH(history, &session->state.channels.items[index].histories) {
            struct trace_writer *trace = trace_of_user(session, index, history->user);

            traces_describe_channel(session, index, trace);
            VECTOR_FOR_EACH(event, &history->events)
                restore_event(trace, index, event);
        }
    }
}
