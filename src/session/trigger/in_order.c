/*
 * Triggers that only notify of events are judged together, oldest event first, since a listener
 * expects their notifications in the order of the events. The others wait for nobody's backlog.
 */
#include "session/trigger/armed.h"
#include "shared/ring/clock.h"

bool armed_keeps_order(const struct armed *armed)
{
    VECTOR_FOR_EACH(action, &armed->trigger.actions)
        if (action->kind != ACTION_NOTIFY)
            return false;
    return armed->trigger.condition.kind == CONDITION_EVENT;
}

/* The one whose next event is oldest, or NULL. `*limit` is lowered to the next event of another. */
static struct armed *find_oldest(struct armed *const *all, size_t count, uint64_t *limit)
{
    struct armed *oldest = NULL;

    for (size_t index = 0; index < count; index++) {
        struct armed *later = all[index];

        if (!later->next_event)
            continue;
        if (!oldest || later->next_event < oldest->next_event) {
            later = oldest;
            oldest = all[index];
        }
        if (later && later->next_event < *limit)
            *limit = later->next_event;
    }
    return oldest;
}

bool armed_read_in_order(struct armed *const *all, size_t count, uint64_t turn_ns)
{
    /* A later event waits for the next round: a queue that looked empty may get an older one. */
    uint64_t horizon = monotonic_now(), deadline = horizon;

    for (size_t index = 0; index < count; index++) {
        all[index]->next_event =
            armed_keeps_order(all[index]) ? queue_next_time(all[index]->queue) : 0;
        deadline += all[index]->next_event ? turn_ns : 0;
    }
    for (bool is_first = true;; is_first = false) {
        uint64_t limit = UINT64_MAX;
        struct armed *oldest = find_oldest(all, count, &limit);

        if (!oldest)
            return true;
        /* A program wrote the time, so it may lie in the future. */
        if (is_first && oldest->next_event > horizon)
            horizon = oldest->next_event;
        if (oldest->next_event > horizon || (!is_first && monotonic_now() >= deadline))
            return false;
        armed_read_events(oldest, deadline, limit < horizon ? limit : horizon);
        oldest->next_event = queue_next_time(oldest->queue);
    }
}
