#include "analysis/timeline/samples.h"

#include <sys/param.h>

enum {
    MOST_SIZE = 1500000,
    SIZE_BESIDE_FIELDS = 32,
};

static size_t size_of(const struct sample *sample)
{
    return SIZE_BESIDE_FIELDS + strlen(sample->fields);
}

bool samples_want(struct samples *samples, const struct activity *event)
{
    while (samples->by_event.count <= event->index)
        VECTOR_ADD(&samples->by_event);

    struct sampling *sampling = &samples->by_event.items[event->index];
    return !(sampling->seen++ & sampling->mask) && !samples->is_full;
}

static void thin(struct samples *samples)
{
    uint64_t most = 0;
    size_t count = 0;

    VECTOR_FOR_EACH(sampling, &samples->by_event)
        most = MAX(most, sampling->kept);
    samples->is_full = most <= 1;
    VECTOR_FOR_EACH(sampling, &samples->by_event)
        if (sampling->kept > most / 2)
            sampling->mask = sampling->mask << 1 | 1;
    VECTOR_FOR_EACH(sample, &samples->all) {
        struct sampling *sampling = &samples->by_event.items[sample->event->index];

        if (sample->ordinal & sampling->mask) {
            sampling->kept--;
            samples->size -= size_of(sample);
            free(sample->fields);
        } else {
            samples->all.items[count++] = *sample;
        }
    }
    samples->all.count = count;
}

void samples_add(struct samples *samples, struct sample sample)
{
    struct sampling *sampling = &samples->by_event.items[sample.event->index];

    sample.ordinal = sampling->seen - 1;
    sampling->kept++;
    samples->size += size_of(&sample);
    *VECTOR_ADD(&samples->all) = sample;
    if (samples->size <= MOST_SIZE)
        return;
    while (samples->size > MOST_SIZE * 7 / 8 && !samples->is_full)
        thin(samples);
}

void samples_free(struct samples *samples)
{
    VECTOR_FOR_EACH(sample, &samples->all)
        free(sample->fields);
    VECTOR_FREE(&samples->all);
    VECTOR_FREE(&samples->by_event);
}
