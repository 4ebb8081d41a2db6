/* What a firing does: its actions, in order, and each after the one before has ended. */
#include "session/trigger/armed.h"
#include "shared/ring/clock.h"

enum {
    /* Events wait in their queue. Deaths and samples have no such place, so their firings wait. */
    MOST_WAITING_FIRINGS = 4096,
};

bool action_is_due(const struct action *action, uint64_t firings)
{
    return action->only_once ? firings == action->period : firings % action->period == 0;
}

static void note_failure(struct action *action, const struct error *error)
{
    if (error) {
        action->failures++;
        free(action->last_failure);
        action->last_failure = copy_string(error->cause);
    }
}

void armed_conclude_action(struct armed *armed, const struct error *error)
{
    armed->firings.items->awaits_action = false;
    armed->is_unsaved = true;
    note_failure(&armed->trigger.actions.items[armed->next_action - 1], error);
}

static void end_firing(struct armed *armed)
{
    bool must_not_repeat = false;

    VECTOR_FOR_EACH(action, &armed->trigger.actions)
        must_not_repeat |= action->only_once && action_is_due(action, armed->firings.items->number);
    shape_clear(&firing_shape, armed->firings.items);
    VECTOR_REMOVE(&armed->firings, 0);
    armed->next_action = 0;
    if (must_not_repeat)
        armed_save(armed);
}

bool armed_act(struct armed *armed)
{
    while (armed->firings.count && !armed->firings.items->awaits_action) {
        if (armed->next_action == armed->trigger.actions.count) {
            end_firing(armed);
            continue;
        }

        struct action *action = &armed->trigger.actions.items[armed->next_action++];
        if (!action_is_due(action, armed->firings.items->number))
            continue;

        AUTO(error_free)
        struct error *error = armed->performer.perform(armed->performer.tracer, &armed->trigger,
                                                       action, armed->firings.items);
        note_failure(action, error);
    }
    return !armed->firings.count;
}

void armed_fire(struct armed *armed, struct firing *firing)
{
    if (armed->firings.count == MOST_WAITING_FIRINGS) {
        armed->trigger.firings--;
        armed->trigger.dropped++;
        shape_clear(&firing_shape, firing);
        return;
    }
    firing->trigger = copy_string(armed->trigger.name);
    firing->condition = armed->trigger.condition.kind;
    firing->number = armed->trigger.firings;
    firing->serial = ++*armed->performer.latest_serial;
    firing->time += clock_read(CLOCK_REALTIME) - monotonic_now();
    *VECTOR_ADD(&armed->firings) = *firing;
    armed_act(armed);
}
