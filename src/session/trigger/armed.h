/* One trigger at work: the queue that feeds it, and the judging of its condition. */
#pragma once

#include "session/trigger/capture.h"
#include "session/trigger/deaths.h"
#include "session/trigger/spans.h"
#include "session/trigger/triggers.h"

struct performer {
    action_performer *perform;
    void *tracer;
    uint64_t *latest_serial;
};

struct armed {
    struct trigger trigger;
    struct performer performer;
    struct session *queue;
    bool is_unsaved;

    VECTOR(struct capture) captures;
    string_vector contexts; /* of the queue's channel */
    struct open_spans spans;
    size_t pid_ns_context; /* its place among those, or 0 */
    uint64_t ambiguous_spans;
    uint64_t next_event; /* its time, for armed_read_in_order() */

    uint64_t next_look; /* at a buffer's usage or at an open span; 0 if there is no need */
    bool was_met;
    bool has_sample, awaits_start;
    uint64_t sampled_bytes, capacity;

    /* Those with actions left, oldest first, and how far the oldest has got. */
    VECTOR(struct firing) firings;
    size_t next_action;
};

/* Both take over the trigger. They use a new queue, or one that an earlier daemon left. */
MUST_CHECK struct error *armed_create(struct engine *engine, struct trigger *trigger,
                                      struct armed **armed);
MUST_CHECK struct error *armed_adopt(struct session *queue, struct armed **armed);
/* Leaves the queue. */
void armed_free(struct armed *armed);
void armed_save(struct armed *armed);

/* False if no action is due, so that nothing need be gathered for this firing. */
bool armed_count_firing(struct armed *armed);
/* Consumes the firing, whose time is the monotonic clock's on entry. */
void armed_fire(struct armed *armed, struct firing *firing);
/* Performs actions until one has to be waited for. True if none is left. */
bool armed_act(struct armed *armed);
void armed_conclude_action(struct armed *armed, const struct error *error);
bool action_is_due(const struct action *action, uint64_t firings);

/*
 * Judges events until none is left or an action takes time, which give true, or until the deadline
 * or an event that is later than `latest`.
 */
bool armed_read_events(struct armed *armed, uint64_t deadline, uint64_t latest);
/* The same for all that keep an order, with that long for each. */
bool armed_read_in_order(struct armed *const *all, size_t count, uint64_t turn_ns);
bool armed_keeps_order(const struct armed *armed);
void armed_hear_of_death(struct armed *armed, const struct death *death);
/* Takes a sample if one is due, and sets the time of the next. At a crossing, others do too. */
void armed_sample(struct armed *armed, struct armed *const *all, size_t count,
                  const struct engine *engine);
void armed_describe_sample(const struct armed *armed, value_vector *facts);
bool armed_awaits_rotation(const struct armed *armed, const struct rotation_news *news,
                           bool is_finished);
void armed_hear_of_rotation(struct armed *armed, const struct rotation_news *news);

/* The contexts that every queue has come first. */
enum {
    QUEUE_PID,
    QUEUE_TID,
    QUEUE_PROGRAM,
};
