#include "analysis/instances.h"

#include "analysis/analysis.h"

#include <sys/param.h>

static void keep(struct kept_event *kept, const struct ctf_event *event)
{
    if (event)
        kept_event_set(kept, event);
    else
        kept->event.class = NULL;
}

static void add_slow(struct activity *activity, const struct instance *instance,
                     const struct slice *slice)
{
    struct slowest *slowest = activity->slowest ?: (activity->slowest = NEW(struct slowest));
    size_t at = MIN(slowest->count, SLOWEST_KEPT - 1);
    struct slow_instance added = slowest->items[at];
    /* Without arguments, a function's events say no more than its name. */
    const bool has_fields = slice->track != TRACK_FUNCTIONS || slice->begin_event;

    slowest->count = at + 1;
    added.instance = *instance;
    keep(&added.begin_event, slice->begin_event);
    keep(&added.end_event, has_fields ? slice->end_event : NULL);
    for (; at && slowest->items[at - 1].instance.duration < instance->duration; at--)
        slowest->items[at] = slowest->items[at - 1];
    slowest->items[at] = added;
    if (slowest->count == SLOWEST_KEPT)
        activity->slow_from = slowest->items[SLOWEST_KEPT - 1].instance.duration + 1;
}

void instances_consider(struct analysis *analysis, struct activity *activity,
                        const struct slice *slice, bool is_first_of_bucket)
{
    const struct instance instance = {slice->thread, slice->begin, slice->duration};

    if (instance.duration >= activity->slow_from)
        add_slow(activity, &instance, slice);
    if (is_first_of_bucket && analysis->wants_examples &&
        analysis->examples.count < MOST_EXAMPLES) {
        *VECTOR_ADD(&analysis->examples) = instance;
        map_set(&analysis->examples_by_bucket,
                map_pair(activity->index, histogram_bucket(instance.duration)),
                analysis->examples.count);
    }
}

const struct instance *instances_example(const struct analysis *analysis,
                                         const struct activity *activity, uint64_t least,
                                         uint64_t most)
{
    for (size_t i = 0; activity->slowest && i < activity->slowest->count; i++) {
        const struct instance *slow = &activity->slowest->items[i].instance;

        if (least <= slow->duration && slow->duration <= most)
            return slow;
    }
    for (uint32_t bucket = histogram_bucket(least); bucket <= histogram_bucket(most); bucket++) {
        const uint64_t place =
            map_get(&analysis->examples_by_bucket, map_pair(activity->index, bucket));
        const struct instance *example = place ? &analysis->examples.items[place - 1] : NULL;

        if (example && least <= example->duration && example->duration <= most)
            return example;
    }
    return NULL;
}

void slowest_free(struct slowest *slowest)
{
    for (size_t i = 0; slowest && i < slowest->count; i++) {
        kept_event_free(&slowest->items[i].begin_event);
        kept_event_free(&slowest->items[i].end_event);
    }
    free(slowest);
}
