/*
 * A tap hands events to the engine's owner as they happen, in place of a trace. It is a session
 * that no listing shows: always active, with at most one channel, which discards and never blocks.
 * A killed daemon's taps go on filling, and the next one reads on from where it was.
 */
#pragma once

#include "session/engine/engine.h"

struct tap;

struct tap_settings {
    const struct session_config *config;
    bool wants_arrivals; /* programs ring as they start, which engine_arrivals() counts */
    const char *note;    /* the owner's, which is saved with the tap */
};

MUST_CHECK struct error *tap_open(struct engine *engine, const struct tap_settings *settings,
                                  struct tap **tap);
void tap_close(struct tap *tap);
size_t engine_tap_count(const struct engine *engine);
struct tap *engine_tap_at(const struct engine *engine, size_t index);

const char *tap_note(const struct tap *tap);
MUST_CHECK struct error *tap_set_note(struct tap *tap, const char *note);
/* The events that found no room, or could not be read. */
uint64_t tap_lost(const struct tap *tap);
/* Adds whatever else has kept events out. */
void tap_problems(const struct tap *tap, string_vector *problems);

/* An eventfd that is written when a tap has events, and when engine_arrivals() has changed. */
int engine_tap_alarm(const struct engine *engine);

/* The bytes are in bounds, but shared with programs, so a string need not end where it did. */
struct tapped_value {
    const char *bytes; /* NULL for a field that only filters see */
    uint64_t count;    /* of elements, or of a string's characters */
};

struct tapped_event {
    const struct sillage_description *description;
    uint64_t time;
    bool is_beside_loss; /* events of its thread may be missing just before or after it */
    uint16_t number;     /* it is one more than its thread's previous, unless some may be missing */
    const char *contexts[CONFIG_MAX_CONTEXTS];
    struct tapped_value fields[SILLAGE_MAX_FIELDS];
};

/*
 * Gives each thread's events in order. An event lasts until the next call of the engine, and stays
 * in the buffer for a later daemon until the next call of this.
 */
bool tap_next(struct tap *tap, struct tapped_event *event);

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
