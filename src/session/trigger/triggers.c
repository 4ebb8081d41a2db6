/* Keeps an engine's triggers, and gives each its turn at the events that wait for it. */
#include "base/units.h"
#include "config/refusal.h"
#include "session/engine/source_channel.h"
#include "session/trigger/armed.h"
#include "session/trigger/map_actions.h"
#include "shared/ring/clock.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

enum {
    /* A trigger with a backlog then makes way for the others, and for the daemon's clients. */
    TURN_NS = 1000000,
    SAVE_DELAY_NS = 100000000,
    /* For all kernel triggers together, whose events may come faster than they are judged. */
    CATCH_UP_NS = 1000000000,
};

struct triggers {
    struct engine *engine;
    struct performer performer;
    VECTOR(struct armed *) armed;
    struct deathwatch *deathwatch; /* while a trigger needs it */
    pid_t ignored;
    VECTOR(struct rotation_news) rotations; /* that the event loop has yet to hear of */
    int poller, timer;
    uint64_t next_save; /* or 0 */
    uint64_t latest_serial;
};

static struct error *poll_too(const struct triggers *triggers, int descriptor)
{
    if (epoll_ctl(triggers->poller, EPOLL_CTL_ADD, descriptor,
                  &(struct epoll_event){.events = EPOLLIN}) == 0)
        return NULL;
    return error_system(errno, "Cannot set up triggers");
}

static struct error *fit_deathwatch(struct triggers *triggers)
{
    bool is_needed = false;

    VECTOR_FOR_EACH(armed, &triggers->armed)
        is_needed |= (*armed)->trigger.condition.kind == CONDITION_KILLED;
    if (!is_needed && triggers->deathwatch)
        deathwatch_close(TAKE(triggers->deathwatch));
    if (!is_needed || triggers->deathwatch)
        return NULL;
    TRY(deathwatch_open(triggers->engine, &triggers->deathwatch));
    return poll_too(triggers, deathwatch_descriptor(triggers->deathwatch));
}

static void note_map_actions(struct triggers *triggers, const struct trigger *trigger)
{
    VECTOR_FOR_EACH(action, &trigger->actions)
        triggers->engine->maps_are_stale |= action->kind == ACTION_UPDATE_MAP;
}

void triggers_follow_maps(struct triggers *triggers)
{
    VECTOR(const struct trigger *) all = {0};

    if (!triggers->engine->maps_are_stale)
        return;
    triggers->engine->maps_are_stale = false;
    VECTOR_FOR_EACH(armed, &triggers->armed)
        *VECTOR_ADD(&all) = &(*armed)->trigger;
    maps_follow_triggers(triggers->engine, all.items, all.count);
    VECTOR_FREE(&all);
}

static void enlist(struct triggers *triggers, struct armed *armed)
{
    note_map_actions(triggers, &armed->trigger);
    armed->performer = triggers->performer;
    *VECTOR_ADD(&triggers->armed) = armed;
    triggers_review(triggers);
}

static bool keep_rotation(void *listener, const struct rotation_news *news)
{
    struct triggers *triggers = listener;
    bool is_wanted = false, is_awaited = false;

    VECTOR_FOR_EACH(armed, &triggers->armed) {
        is_wanted |= armed_awaits_rotation(*armed, news, news->is_finished);
        is_awaited |= armed_awaits_rotation(*armed, news, true);
    }
    if (is_wanted) {
        struct rotation_news *kept = VECTOR_ADD(&triggers->rotations);

        *kept = *news;
        kept->session = copy_string(news->session);
        kept->archive = copy_string(news->archive);
        triggers_review(triggers);
    }
    return is_awaited;
}

static void forget_rotation(struct triggers *triggers)
{
    free(triggers->rotations.items->session);
    free(triggers->rotations.items->archive);
    VECTOR_REMOVE(&triggers->rotations, 0);
}

DEFINE_CLEANUP(struct triggers *, triggers_close)

struct error *triggers_open(struct engine *engine, action_performer *perform, void *tracer,
                            struct triggers **opened)
{
    AUTO(triggers_close) struct triggers *triggers = NEW(struct triggers);

    triggers->engine = engine;
    engine->rotation_listener = (struct rotation_listener){keep_rotation, triggers};
    triggers->performer = (struct performer){perform, tracer, &triggers->latest_serial};
    triggers->poller = epoll_create1(EPOLL_CLOEXEC);
    triggers->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    TRY(poll_too(triggers, triggers->timer));
    TRY(poll_too(triggers, engine->queue_alarm));
    for (size_t index = engine_session_count(engine); index < engine->sessions.count;) {
        struct session *queue = engine->sessions.items[index];
        struct armed *armed = NULL;

        if (queue->state.counts_for) {
            engine->maps_are_stale = true;
            index++;
            continue;
        }
        error_warn(error_prefix(armed_adopt(queue, &armed), "A saved trigger is removed"));
        if (armed) {
            enlist(triggers, armed);
            index++;
        } else {
            session_destroy(queue);
        }
    }
    TRY(fit_deathwatch(triggers));
    triggers_follow_maps(triggers);
    *opened = TAKE(triggers);
    return NULL;
}

void triggers_close(struct triggers *triggers)
{
    VECTOR_FOR_EACH(armed, &triggers->armed)
        armed_free(*armed);
    VECTOR_FREE(&triggers->armed);
    triggers->engine->rotation_listener.hear = NULL;
    while (triggers->rotations.count)
        forget_rotation(triggers);
    VECTOR_FREE(&triggers->rotations);
    if (triggers->deathwatch)
        deathwatch_close(triggers->deathwatch);
    close_cleanup(&triggers->poller);
    close_cleanup(&triggers->timer);
    free(triggers);
}

int triggers_descriptor(const struct triggers *triggers)
{
    return triggers->poller;
}

void triggers_review(struct triggers *triggers)
{
    if (triggers->armed.count || triggers->engine->maps_are_stale)
        eventfd_write(triggers->engine->queue_alarm, 1);
}

static bool awaits_single_action(const struct armed *armed)
{
    VECTOR_FOR_EACH(action, &armed->trigger.actions) {
        if (action->only_once && action->period >= armed->firings.items->number &&
            action->period <= armed->trigger.firings)
            return true;
    }
    return false;
}

/* Counts are saved a little late, so that a busy trigger does not rewrite its file all the time. */
static void save_counts(struct triggers *triggers)
{
    const bool is_due = triggers->next_save && monotonic_now() >= triggers->next_save;

    if (is_due)
        triggers->next_save = 0;
    VECTOR_FOR_EACH(armed, &triggers->armed) {
        /* A count that is saved before its action has ended would keep a successor from it. */
        if ((*armed)->firings.count && awaits_single_action(*armed))
            continue;
        if ((*armed)->is_unsaved && is_due)
            armed_save(*armed);
        if ((*armed)->is_unsaved && !triggers->next_save)
            triggers->next_save = monotonic_now() + SAVE_DELAY_NS;
    }
}

/* This also makes the timer unreadable again. */
static void set_timer(const struct triggers *triggers)
{
    uint64_t earliest = triggers->next_save;

    VECTOR_FOR_EACH(armed, &triggers->armed) {
        /* The end of its action wakes a trigger that waits for one. */
        if ((*armed)->firings.count)
            continue;
        if ((*armed)->next_look && (!earliest || (*armed)->next_look < earliest))
            earliest = (*armed)->next_look;
    }

    const struct itimerspec when = {
        .it_value = {(time_t)(earliest / 1000000000), (long)(earliest % 1000000000)}};
    timerfd_settime(triggers->timer, TFD_TIMER_ABSTIME, &when, NULL);
}

void triggers_ignore_process(struct triggers *triggers, pid_t pid)
{
    triggers->ignored = pid;
}

static bool report_deaths(struct triggers *triggers, uint64_t deadline)
{
    for (struct death death; deathwatch_next(triggers->deathwatch, &death);) {
        if (death.pid == triggers->ignored)
            continue;
        VECTOR_FOR_EACH(armed, &triggers->armed)
            armed_hear_of_death(*armed, &death);
        if (monotonic_now() >= deadline)
            return false;
    }
    return true;
}

bool triggers_dispatch(struct triggers *triggers)
{
    bool is_done = true;

    eventfd_read(triggers->engine->queue_alarm, &(eventfd_t){0});
    triggers_follow_maps(triggers);
    is_done &= armed_read_in_order(triggers->armed.items, triggers->armed.count, TURN_NS);
    VECTOR_FOR_EACH(armed, &triggers->armed) {
        if (!armed_keeps_order(*armed))
            is_done &= armed_read_events(*armed, monotonic_now() + TURN_NS, UINT64_MAX);
        if (condition_is_sampled(&(*armed)->trigger.condition))
            armed_sample(*armed, triggers->armed.items, triggers->armed.count, triggers->engine);
    }
    for (; triggers->rotations.count; forget_rotation(triggers)) {
        const struct rotation_news oldest = *triggers->rotations.items;

        VECTOR_FOR_EACH(armed, &triggers->armed)
            armed_hear_of_rotation(*armed, &oldest);
    }
    if (triggers->deathwatch)
        is_done &= report_deaths(triggers, monotonic_now() + TURN_NS);
    save_counts(triggers);
    set_timer(triggers);
    if (!is_done)
        triggers_review(triggers);
    return !is_done;
}

void triggers_catch_up_with_kernel(struct triggers *triggers)
{
    const uint64_t deadline = monotonic_now() + CATCH_UP_NS;

    VECTOR_FOR_EACH(armed, &triggers->armed) {
        if (!condition_is_on_kernel_events(&(*armed)->trigger.condition))
            continue;
        source_channels_flush((*armed)->queue);
        armed_read_events(*armed, deadline, UINT64_MAX);
        triggers_review(triggers);
    }
}

void triggers_conclude_action(struct triggers *triggers, uint64_t serial, const char *fact,
                              const char *path, const struct error *error)
{
    VECTOR_FOR_EACH(armed, &triggers->armed) {
        struct firing *firing = (*armed)->firings.items;

        if (!(*armed)->firings.count || firing->serial != serial)
            continue;
        if (path)
            values_add(&firing->facts, fact, VALUE_TEXT, copy_string(path));
        armed_conclude_action(*armed, error);
        triggers_review(triggers);
    }
}

uint64_t triggers_latest_firing(const struct triggers *triggers)
{
    return triggers->latest_serial;
}

bool triggers_are_acting(const struct triggers *triggers, uint64_t serial)
{
    VECTOR_FOR_EACH(armed, &triggers->armed) {
        if ((*armed)->firings.count && (*armed)->firings.items->serial <= serial)
            return true;
    }
    return false;
}

bool triggers_find(const struct triggers *triggers, const struct trigger *asked, size_t *index)
{
    for (*index = 0; *index < triggers->armed.count; ++*index) {
        if (trigger_is_meant(&triggers->armed.items[*index]->trigger, asked))
            return true;
    }
    return false;
}

bool triggers_recall_firing(const struct triggers *triggers, size_t index, struct firing *firing)
{
    const struct armed *armed = triggers->armed.items[index];

    if (!armed->has_sample || !armed->was_met)
        return false;
    firing->trigger = copy_string(armed->trigger.name);
    firing->condition = armed->trigger.condition.kind;
    firing->number = armed->trigger.firings;
    firing->time = clock_read(CLOCK_REALTIME);
    armed_describe_sample(armed, &firing->facts);
    return true;
}

static char *unused_name(const struct triggers *triggers, const struct trigger *trigger)
{
    for (size_t number = 0, index;; number++) {
        AUTO_FREE char *name =
            format_string("%s%zu", trigger->is_anonymous ? "anonymous" : "trigger", number);

        if (!triggers_find(triggers, &(struct trigger){name, .owner_uid = trigger->owner_uid},
                           &index))
            return TAKE(name);
    }
}

struct error *triggers_add(struct triggers *triggers, const struct trigger *wanted)
{
    AUTO_TRIGGER struct trigger trigger = trigger_copy(wanted);
    struct armed *armed;
    size_t index;

    if (triggers->armed.count >= TRIGGER_MAX_COUNT)
        return REFUSE(REFUSED_LIMIT, "The limit is %d triggers", TRIGGER_MAX_COUNT);
    if (trigger.is_anonymous)
        free(TAKE(trigger.name));
    trigger.name = trigger.name ?: unused_name(triggers, &trigger);
    if (triggers_find(triggers, &trigger, &index))
        return error_remedy(REFUSE(REFUSED_TRIGGER_EXISTS,
                                   "Failed to register trigger: Trigger already registered"),
                            "Choose another name than %s, or remove that trigger.",
                            triggers->armed.items[index]->trigger.name);
    TRY(armed_create(triggers->engine, &trigger, &armed));
    enlist(triggers, armed);

    struct error *error = fit_deathwatch(triggers);
    if (error)
        triggers_remove(triggers, triggers->armed.count - 1);
    triggers_follow_maps(triggers);
    return error;
}

void triggers_remove(struct triggers *triggers, size_t index)
{
    note_map_actions(triggers, &triggers->armed.items[index]->trigger);
    session_destroy(triggers->armed.items[index]->queue);
    armed_free(triggers->armed.items[index]);
    VECTOR_REMOVE(&triggers->armed, index);
    error_warn(fit_deathwatch(triggers));
    triggers_follow_maps(triggers);
}

size_t triggers_count(const struct triggers *triggers)
{
    return triggers->armed.count;
}

struct trigger triggers_describe(const struct triggers *triggers, size_t index)
{
    const struct armed *armed = triggers->armed.items[index];
    struct trigger trigger = trigger_copy(&armed->trigger);

    trigger.dropped += queue_lost(armed->queue);
    queue_problems(armed->queue, &trigger.problems);
    VECTOR_FOR_EACH(action, &trigger.actions) {
        char *problem = map_action_problem(triggers->engine, &trigger, action);

        if (problem)
            *VECTOR_ADD(&trigger.problems) = problem;
    }
    if (armed->ambiguous_spans)
        *VECTOR_ADD(&trigger.problems) = format_string(
            "%s spans were open beside a namesake, and no field tells which end is whose, so a "
            "slow one may have been missed. Give both halves a field `id`",
            show_count(armed->ambiguous_spans).text);
    return trigger;
}
