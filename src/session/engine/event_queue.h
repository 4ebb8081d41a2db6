/*
 * An event queue hands events to the tracer as they happen, in place of a trace. It is a
 * session that no listing shows: always active, with at most one channel, which discards and never
 * blocks. A killed daemon's queues go on filling, and the next one reads on from where it was.
 */
#pragma once

#include "session/engine/engine.h"
#include "session/engine/queue_reader.h"

extern const struct session_kind queue_kind;

struct queue_settings {
    const struct session_config *config;
    bool wants_arrivals; /* programs ring as they start, which engine->arrivals counts */
    const char *note;    /* the caller's, which is saved with the queue */
};

MUST_CHECK struct error *queue_open(struct engine *engine, const struct queue_settings *settings,
                                    struct session **queue);

MUST_CHECK struct error *queue_set_note(struct session *queue, const char *note);
/* Adds whatever else has kept events out. */
void queue_problems(struct session *queue, string_vector *problems);

/* The most bytes that any ring of a channel holds. It disturbs no drain. */
uint64_t session_buffer_usage(const struct session *session, size_t channel);
