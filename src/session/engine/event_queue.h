/*
 * An event queue hands events to the engine's owner as they happen, in place of a trace. It is a
 * session that no listing shows: always active, with at most one channel, which discards and never
 * blocks. A killed daemon's queues go on filling, and the next one reads on from where it was.
 */
#pragma once

#include "session/engine/engine.h"

struct event_queue;

struct queue_settings {
    const struct session_config *config;
    bool wants_arrivals; /* programs ring as they start, which engine_arrivals() counts */
    const char *note;    /* the owner's, which is saved with the queue */
};

MUST_CHECK struct error *queue_open(struct engine *engine, const struct queue_settings *settings,
                                    struct event_queue **queue);
void queue_close(struct event_queue *queue);
/* Finishes with those that a killed daemon was closing. */
void queues_close_stopped(struct engine *engine);
size_t engine_queue_count(const struct engine *engine);
struct event_queue *engine_queue_at(const struct engine *engine, size_t index);

const char *queue_note(const struct event_queue *queue);
MUST_CHECK struct error *queue_set_note(struct event_queue *queue, const char *note);
/* The events that found no room, or could not be read. */
uint64_t queue_lost(const struct event_queue *queue);
/* Adds whatever else has kept events out. */
void queue_problems(const struct event_queue *queue, string_vector *problems);

/* An eventfd that is written when a queue has events, and when engine_arrivals() has changed. */
int engine_queue_alarm(const struct engine *engine);

/* The bytes are in bounds, but shared with programs, so a string need not end where it did. */
struct queued_value {
    const char *bytes; /* NULL for a field that only filters see */
    uint64_t count;    /* of elements, or of a string's characters */
};

struct queued_event {
    const struct sillage_description *description;
    uint64_t time;
    bool is_beside_loss; /* events of its thread may be missing just before or after it */
    uint16_t number;     /* it is one more than its thread's previous, unless some may be missing */
    const char *contexts[CONFIG_MAX_CONTEXTS];
    struct queued_value fields[SILLAGE_MAX_FIELDS];
};

/*
 * Gives each thread's events in order. An event lasts until the next call of the engine, and stays
 * in the buffer for a later daemon until the next call of this.
 */
bool queue_next(struct event_queue *queue, struct queued_event *event);

struct arrival {
    pid_t pid;
    int registry; /* with the place, what tells it from an earlier program with that id */
    uint32_t place;
};
typedef VECTOR(struct arrival) arrival_vector;

/* Changes when a program may have started. */
uint64_t engine_arrivals(const struct engine *engine);
/* The programs that say that they are running. One that died without exit() still says so. */
void engine_list_arrivals(const struct engine *engine, arrival_vector *arrivals);
/* Whether that process really is running a program that uses the registry. */
bool arrival_is_present(const struct arrival *arrival);

/* The most bytes that any ring of a channel holds. It disturbs no drain. */
uint64_t session_buffer_usage(const struct session *session, size_t channel);
