#include "daemon/requests.h"

#include "base/hash.h"
#include "base/nearest.h"
#include "config/edit.h"
#include "config/logging.h"
#include "config/refusal.h"
#include "daemon/admission.h"
#include "daemon/agents/agents.h"
#include "daemon/programs.h"
#include "daemon/subscriptions.h"
#include "daemon/triggers.h"
#include "session/engine/chunk.h"
#include "session/engine/collect.h"
#include "session/engine/output.h"
#include "session/map/keeper.h"
#include "session/store/store.h"
#include "sources/kernel/kernel.h"

enum {
    MAX_SESSIONS = 16384
};

/* A member of the tracing group, as opposed to the daemon's own user or root. */
static bool is_guest(const struct ucred *peer)
{
    return peer->uid != 0 && peer->uid != geteuid();
}

bool may_see(const struct ucred *peer, uint32_t owner)
{
    return !is_guest(peer) || peer->uid == owner;
}

static struct error *find_session(struct client_call *call)
{
    struct engine *engine = call->service->engine;
    struct nearest nearest = {.typed = call->request.session};

    if (!nearest.typed)
        return REFUSE(REFUSED_PROTOCOL, "The request names no session");
    call->session = engine_find_session(engine, nearest.typed);
    if (call->session && may_see(&call->peer, session_config(call->session)->owner_uid))
        return NULL;
    if (call->session)
        return REFUSE(REFUSED_PERMISSION, "Session %s is another user's", nearest.typed);
    if (strlen(nearest.typed) > CONFIG_MAX_NAME)
        return REFUSE(REFUSED_NO_SESSION, "No session has so long a name");
    for (size_t i = 0; i < engine_session_count(engine); i++) {
        const struct session_config *config = session_config(engine->sessions.items[i]);

        if (may_see(&call->peer, config->owner_uid))
            nearest_offer(&nearest, config->name);
    }

    struct error *error = REFUSE(REFUSED_NO_SESSION, "Session %s not found", nearest.typed);

    return nearest.best ? error_remedy(error, "Did you mean %s?", nearest.best)
                        : error_remedy(error, "`sillage list` shows the sessions.");
}

static struct session_status describe(const struct session *session, bool with_channels)
{
    struct session_config config = *session_config(session);

    if (!with_channels)
        config.channels.count = 0;
    return (struct session_status){session_config_copy(&config), session_is_active(session),
                                   session->state.was_started, session_trace_path(session)};
}

/* A hash needs no keeping, so it means the same to a daemon that has adopted the session. */
static uint64_t revision_of(const struct session *session)
{
    AUTO_JSON struct json_object *json = session_config_to_json(session_config(session));
    size_t size;
    const char *text = json_object_to_json_string_length(json, JSON_C_TO_STRING_PLAIN, &size);

    return hash_bytes(text, size);
}

static struct error *hello(struct client_call *call)
{
    call->reply.pid = getpid();
    call->reply.release = copy_string(SILLAGE_RELEASE);
    return NULL;
}

static struct error *quit(struct client_call *call)
{
    if (is_guest(&call->peer))
        return REFUSE(REFUSED_PERMISSION, "Only root may end root's daemon");
    call->service->quitting = call->connection->awaits_exit = true;
    return NULL;
}

static struct error *sessions(struct client_call *call)
{
    struct engine *engine = call->service->engine;

    for (size_t i = 0; i < engine_session_count(engine); i++) {
        const struct session *session = engine->sessions.items[i];

        if (may_see(&call->peer, session_config(session)->owner_uid))
            *VECTOR_ADD(&call->reply.sessions) = describe(session, false);
    }
    return NULL;
}

static struct error *programs(struct client_call *call)
{
    engine_list_programs(call->service->engine, list_program, &call->reply);
    return NULL;
}

/* calls.c fills in the reply once they have answered. */
static struct error *loggers(struct client_call *call)
{
    agents_ask_for_loggers(call->service->agents);
    return agents_check(call->service->agents);
}

/* A rule that no agent could hear of would record nothing, in silence. */
static struct error *admit_logging(struct client_call *call)
{
    const struct trigger *trigger = call->request.trigger;
    bool is_logging = trigger && logging_domain_of(trigger->condition.rule.kind);

    VECTOR_FOR_EACH(domain, &logging_domains)
        is_logging |= call->request.config && logging_channel(call->request.config, domain);
    return is_logging ? agents_check(call->service->agents) : NULL;
}

static struct error *kernel_events(struct client_call *call)
{
    TRY(admit_kernel(call->service->no_kernel));
    return kernel_list(call->request.kind == REQUEST_LIST_SYSCALLS ? RULE_SYSCALL : RULE_TRACEPOINT,
                       &call->reply.names);
}

/* The owner is whoever asks, not whoever the request names. */
static struct session_config owned_config(const struct client_call *call)
{
    struct session_config config = *call->request.config;
    bool guest = is_guest(&call->peer);

    config.owner_uid = guest ? call->peer.uid : 0;
    config.owner_gid = guest ? call->peer.gid : 0;
    config.trace_format = config.trace_format ?: call->service->trace_format;
    return config;
}

static struct error *check(struct client_call *call)
{
    struct session_config config = owned_config(call);

    return admit_config(NULL, &config, call->service->no_kernel);
}

static struct error *report(struct client_call *call)
{
    call->reply.session = describe(call->session, true);
    session_report(call->session, &call->reply.report);
    if (call->request.kind == REQUEST_REPORT)
        session_measure_memory(call->session, &call->reply.memory);
    return NULL;
}

void request_report_at_once(struct session *session, struct reply *reply)
{
    reply->session = describe(session, true);
    session_report_at_once(session, &reply->report);
    session_measure_memory(session, &reply->memory);
}

static struct error *reserve(struct client_call *call)
{
    struct engine *engine = call->service->engine;
    struct session_config config = owned_config(call);

    TRY(check(call));
    if (engine_find_session(engine, config.name))
        return error_remedy(
            REFUSE(REFUSED_SESSION_EXISTS, "Session name already exists: %s", config.name),
            "Choose another name, or destroy that session.");
    if (engine_session_count(engine) >= MAX_SESSIONS)
        return REFUSE(REFUSED_LIMIT, "The limit is %d sessions", MAX_SESSIONS);
    call->session = session_reserve(engine, &config, TRACE_SESSION);
    return NULL;
}

static struct error *create(struct client_call *call)
{
    TRY(session_open(call->session));
    return report(call);
}

static struct error *get(struct client_call *call)
{
    call->reply.session = describe(call->session, true);
    call->reply.revision = revision_of(call->session);
    return NULL;
}

static struct error *reconfigure(struct client_call *call)
{
    if (call->request.revision != revision_of(call->session))
        return REFUSE(REFUSED_STALE, "Another client has changed the session");
    TRY(admit_config(session_config(call->session), call->request.config,
                     call->service->no_kernel));
    return session_reconfigure(call->session, call->request.config);
}

static struct error *start(struct client_call *call)
{
    const struct session_config *config = session_config(call->session);

    if (session_is_active(call->session))
        return REFUSE(REFUSED_ALREADY_STARTED, "Tracing already started for session %s",
                      config->name);
    if (!config->channels.count && !config->maps.count)
        return error_remedy(
            REFUSE(REFUSED_NO_CHANNELS, "No channel found in session %s", config->name),
            "Say what to record first, such as: sillage enable-event --userspace --all");
    TRY(session_start(call->session));
    return report(call);
}

static struct error *stop(struct client_call *call)
{
    if (!session_is_active(call->session))
        return REFUSE(REFUSED_ALREADY_STOPPED, "Tracing already stopped for session %s",
                      call->request.session);
    session_stop(call->session);
    return report(call);
}

/* The reply has it as the command's failure, so it need not be a warning too. */
static void leave_out_undelivered(struct session_report *report)
{
    for (size_t index = report->problems.count; index--;) {
        if (report->problems.items[index]->code == STORE_INCOMPLETE) {
            error_free(report->problems.items[index]);
            VECTOR_REMOVE(&report->problems, index);
        }
    }
}

static struct error *destroy(struct client_call *call)
{
    call->reply.session = describe(call->session, true);
    if (!session_is_active(call->session))
        session_settle(call->session);
    call->reply.undelivered = session_complete(call->session, &call->reply.path);
    session_report(call->session, &call->reply.report);
    if (call->reply.undelivered)
        leave_out_undelivered(&call->reply.report);
    session_destroy(TAKE(call->session));
    return NULL;
}

static struct error *clear(struct client_call *call)
{
    call->reply.session = describe(call->session, false);
    keepers_clear(call->session);
    return call->session->state.was_started ? session_clear(call->session) : NULL;
}

static struct error *reclaim_memory(struct client_call *call)
{
    call->reply.session = describe(call->session, true);
    return session_reclaim(call->session, &call->request.channels, call->request.age_us,
                           &call->reply.reclaimed);
}

/* Programs may have made buffers, or ended, since the last look. */
static struct error *collect_maps(struct client_call *call)
{
    if (session_config(call->session)->maps.count)
        engine_collect_buffers(call->service->engine);
    return NULL;
}

static struct error *catch_up_with_maps(struct client_call *call)
{
    return collect_maps(call) ?: catch_up_with_triggers(call);
}

static struct error *read_maps(struct client_call *call)
{
    /* It may have gone while the triggers were acting. */
    TRY(find_session(call));
    VECTOR_FOR_EACH(map, &session_config(call->session)->maps) {
        struct map_reading *reading = VECTOR_ADD(&call->reply.maps);
        struct session *keeper = keeper_of(call->session, map);

        reading->config = *map;
        reading->config.name = copy_string(map->name);
        if (keeper)
            keeper_read(keeper, reading);
        else
            *VECTOR_ADD(&reading->problems) =
                copy_string("It has no memory: `sillage status` says why");
        explain_uncounted(call, reading);
    }
    return NULL;
}

static struct error *require_started(const struct client_call *call)
{
    if (call->session->state.was_started)
        return NULL;
    return REFUSE(REFUSED_NEVER_STARTED, "Session %s needs to be started once",
                  call->request.session);
}

static struct error *rotate(struct client_call *call)
{
    if (!session_config(call->session)->output)
        return REFUSE(REFUSED_CANNOT_ROTATE, "Session %s writes no trace to rotate",
                      call->request.session);
    TRY(require_started(call));
    return session_rotate(call->session, &call->reply.id, &call->reply.path);
}

/* What the request leaves out comes from the session's own output. */
static struct error *snapshot(struct client_call *call)
{
    const struct session_config *config = session_config(call->session);
    struct snapshot_output output = {.name = "snapshot-0"};
    const struct snapshot_output *asked = call->request.output;

    TRY(config_require_snapshot_mode(config));
    TRY(require_started(call));
    if (config->snapshot_outputs.count && !(asked && asked->destination))
        output = config->snapshot_outputs.items[0];
    if (asked) {
        output.name = asked->name ?: output.name;
        output.destination = asked->destination ?: output.destination;
        output.max_size = asked->max_size ?: output.max_size;
    }
    if (!output.destination)
        return error_remedy(
            REFUSE(REFUSED_NO_OUTPUT, "Session %s has no snapshot output", config->name),
            "Name a folder: sillage snapshot record FOLDER");
    TRY(snapshot_output_check(&output));
    TRY(admit_destination(config, output.destination));
    return session_snapshot(call->session, &output, &call->cause, &call->reply.path);
}

static struct error *require_active(const struct client_call *call)
{
    if (session_is_active(call->session))
        return NULL;
    return REFUSE(REFUSED_NOT_ACTIVE, "Session %s is not started", call->request.session);
}

static struct error *metadata(struct client_call *call)
{
    return require_active(call) ?: session_regenerate_metadata(call->session);
}

static struct error *statedump(struct client_call *call)
{
    return require_active(call) ?: session_regenerate_statedump(call->session);
}

enum {
    NEEDS_SESSION = 1,
    NEEDS_CONFIG = 2,
    NEEDS_WORKER = 4,
    WAKES_TRIGGERS = 8,
    /* Which side of the request a kernel event is on decides whether it is counted. */
    DIVIDES_COUNTS = 16,
    CHANGES_SESSION = NEEDS_SESSION | NEEDS_WORKER | WAKES_TRIGGERS,
};

static const struct request_handler {
    struct error *(*run)(struct client_call *call);
    int flags;
    struct error *(*prepare)(struct client_call *call);
} handlers[] = {
    [REQUEST_HELLO] = {hello, .flags = 0},
    [REQUEST_QUIT] = {quit, .flags = 0},
    [REQUEST_SUBSCRIBE] = {subscribe, .flags = 0},
    [REQUEST_UNSUBSCRIBE] = {unsubscribe, .flags = 0},
    [REQUEST_LIST_SESSIONS] = {sessions, .flags = 0},
    [REQUEST_LIST_PROGRAMS] = {programs, .flags = 0},
    [REQUEST_LIST_LOGGERS] = {loggers, .flags = 0},
    [REQUEST_LIST_TRACEPOINTS] = {kernel_events, .flags = 0},
    [REQUEST_LIST_SYSCALLS] = {kernel_events, .flags = 0},
    [REQUEST_CHECK] = {check, .flags = NEEDS_CONFIG},
    [REQUEST_CREATE] = {create, NEEDS_CONFIG | NEEDS_WORKER | WAKES_TRIGGERS, reserve},
    [REQUEST_GET] = {get, .flags = NEEDS_SESSION},
    [REQUEST_REPORT] = {report, .flags = NEEDS_SESSION | NEEDS_WORKER},
    [REQUEST_RECONFIGURE] = {reconfigure, .flags = CHANGES_SESSION | NEEDS_CONFIG},
    [REQUEST_START] = {start, .flags = CHANGES_SESSION | DIVIDES_COUNTS},
    [REQUEST_STOP] = {stop, .flags = CHANGES_SESSION | DIVIDES_COUNTS},
    [REQUEST_DESTROY] = {destroy, .flags = CHANGES_SESSION},
    [REQUEST_CLEAR] = {clear, CHANGES_SESSION | DIVIDES_COUNTS, collect_maps},
    [REQUEST_ROTATE] = {rotate, .flags = CHANGES_SESSION},
    [REQUEST_SNAPSHOT] = {snapshot, .flags = CHANGES_SESSION},
    [REQUEST_RECLAIM_MEMORY] = {reclaim_memory, .flags = NEEDS_SESSION | NEEDS_WORKER},
    [REQUEST_READ_MAPS] = {read_maps, NEEDS_SESSION | DIVIDES_COUNTS, catch_up_with_maps},
    [REQUEST_ADD_TRIGGER] = {add_trigger, .flags = 0},
    [REQUEST_LIST_TRIGGERS] = {list_triggers, DIVIDES_COUNTS, catch_up_with_triggers},
    [REQUEST_REMOVE_TRIGGER] = {remove_trigger, .flags = DIVIDES_COUNTS},
    [REQUEST_REGENERATE_METADATA] = {metadata, .flags = NEEDS_SESSION | NEEDS_WORKER},
    [REQUEST_REGENERATE_STATEDUMP] = {statedump, .flags = NEEDS_SESSION | NEEDS_WORKER},
};

struct error *request_prepare(struct client_call *call)
{
    const struct request_handler *handler = &handlers[call->request.kind];

    if (!handler->run)
        return REFUSE(REFUSED_PROTOCOL, "The request has no kind");
    if (handler->flags & NEEDS_CONFIG && !call->request.config)
        return REFUSE(REFUSED_PROTOCOL, "The request has no configuration");
    if (call->request.kind != REQUEST_REMOVE_TRIGGER)
        TRY(admit_logging(call));
    /* An action is started from amid the triggers' work, which this must not change. */
    if (!call->firing)
        triggers_follow_maps(call->service->triggers);
    if (!call->firing && handler->flags & DIVIDES_COUNTS)
        triggers_catch_up_with_kernel(call->service->triggers);
    if (handler->flags & NEEDS_SESSION)
        TRY(find_session(call));
    return handler->prepare ? handler->prepare(call) : NULL;
}

bool request_needs_worker(const struct request *request)
{
    return handlers[request->kind].flags & NEEDS_WORKER;
}

bool request_concerns_agents(const struct request *request)
{
    const enum request_kind kind = request->kind;

    return kind == REQUEST_CREATE || kind == REQUEST_RECONFIGURE || kind == REQUEST_START ||
           kind == REQUEST_DESTROY || kind == REQUEST_ADD_TRIGGER ||
           kind == REQUEST_REMOVE_TRIGGER || kind == REQUEST_LIST_LOGGERS;
}

struct error *request_run(struct client_call *call)
{
    const struct request_handler *handler = &handlers[call->request.kind];

    TRY(handler->run(call));
    if (handler->flags & WAKES_TRIGGERS)
        triggers_review(call->service->triggers);
    return NULL;
}

struct error *request_missed_session(const struct client_call *call)
{
    return REFUSE(REFUSED_NO_SESSION, "Session %s not found", call->request.session);
}
