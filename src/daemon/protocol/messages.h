/*
 * What clients and the daemon say to each other. A request gets one reply. Before it may come one
 * that has only an `obstacle`, which says that the request waits for a session that is stuck.
 *
 * To add a request, add its row here and in the daemon's requests.c. Its arguments and results
 * become members of the two structures, with their rows in messages.c. Either side skips members
 * that it does not know.
 */
#pragma once

#include "config/config_shape.h"
#include "session/engine/engine.h"
#include "session/engine/memory.h"
#include "session/map/reading.h"
#include "session/trigger/definition.h"

/* Each with the members of a request that it reads, and those of the reply that it sets. */
#define FOR_EACH_REQUEST(X)                                                                \
    X(HELLO, "hello")                               /* -> pid, release */                  \
    X(QUIT, "quit")                                 /* stops every session, then exits */  \
    X(SUBSCRIBE, "subscribe")                       /* trigger: `firing`s follow */        \
    X(UNSUBSCRIBE, "unsubscribe")                   /* trigger */                          \
    X(LIST_SESSIONS, "list-sessions")               /* -> sessions, without channels */    \
    X(LIST_PROGRAMS, "list-programs")               /* -> programs */                      \
    X(LIST_LOGGERS, "list-loggers")                 /* -> programs, those with agents */   \
    X(LIST_TRACEPOINTS, "list-tracepoints")         /* -> names, the kernel's */           \
    X(LIST_SYSCALLS, "list-syscalls")               /* -> names */                         \
    X(CHECK, "check")                               /* config: could it be created? */     \
    X(CREATE, "create")                             /* config -> session, report */        \
    X(GET, "get")                                   /* session -> session, revision */     \
    X(REPORT, "report")                             /* session -> session, report */       \
    X(RECONFIGURE, "reconfigure")                   /* session, config, revision */        \
    X(START, "start")                               /* session -> report */                \
    X(STOP, "stop")                                 /* session -> report */                \
    X(DESTROY, "destroy")                           /* session -> session, report, path */ \
    X(CLEAR, "clear")                               /* session -> session */               \
    X(ROTATE, "rotate")                             /* session -> id, path */              \
    X(SNAPSHOT, "snapshot")                         /* session, output -> path */          \
    X(RECLAIM_MEMORY, "reclaim-memory")             /* session, channels, age_us */        \
    X(READ_MAPS, "read-maps")                       /* session -> maps */                  \
    X(ADD_TRIGGER, "add-trigger")                   /* trigger -> triggers */              \
    X(LIST_TRIGGERS, "list-triggers")               /* -> triggers */                      \
    X(REMOVE_TRIGGER, "remove-trigger")             /* trigger -> triggers */              \
    X(REGENERATE_METADATA, "regenerate-metadata")   /* session */                          \
    X(REGENERATE_STATEDUMP, "regenerate-statedump") /* session */

enum request_kind {
    REQUEST_NONE,
#define REQUEST_CONSTANT(constant, name) REQUEST_##constant,
    FOR_EACH_REQUEST(REQUEST_CONSTANT)
#undef REQUEST_CONSTANT
};

struct request {
    enum request_kind kind;
    const char *session;
    const struct session_config *config;
    uint64_t revision; /* of the configuration that `config` is an edited copy of */
    const struct snapshot_output *output;
    const struct trigger *trigger;
    string_vector channels; /* none means all */
    uint64_t age_us;
};

struct session_status {
    struct session_config *config;
    bool active;
    bool was_started;
    char *trace; /* the output, or the folder in it that keeps clear of an older trace */
};

struct listed_field {
    char *name;
    char *type; /* integer, enum, float, string or other */
    bool filter_only;
};

struct listed_event {
    char *name;
    int level;
    VECTOR(struct listed_field) fields;
};

struct listed_program {
    int pid;
    char *name;
    VECTOR(struct listed_event) events;
    enum rule_kind rule_kind; /* that names those events */
};

struct reply {
    struct error *error, *obstacle;
    int pid;
    char *release;
    struct session_status session;
    uint64_t revision;
    struct session_report report;
    buffer_memories memory; /* of REQUEST_REPORT */
    reclaimed_channels reclaimed;
    VECTOR(struct session_status) sessions;
    VECTOR(struct listed_program) programs;
    string_vector names;
    struct error *undelivered; /* why the trace of a destroyed session is not whole on its relay */
    uint64_t id;
    char *path;
    VECTOR(struct trigger) triggers;
    map_readings maps;
    struct firing *firing;
    uint64_t missed; /* firings that came while this subscriber was too far behind */
};

extern const struct shape request_shape, reply_shape;

void reply_clear(struct reply *reply);
#define AUTO_REPLY __attribute__((cleanup(reply_clear)))
