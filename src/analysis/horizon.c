#include "analysis/horizon.h"

#include "base/hash.h"

#include <sys/param.h>

static uint64_t channel_key(const struct ctf_stream *stream)
{
    return hash_bytes((uint64_t[]){stream->trace->index, stream->class_id}, 2 * sizeof(uint64_t));
}

void horizons_add(struct horizons *horizons, const struct ctf_stream *stream, int64_t begin)
{
    uint64_t key = channel_key(stream);

    if (!map_get(&horizons->by_channel, key)) {
        *VECTOR_ADD(&horizons->times) = begin;
        map_set(&horizons->by_channel, key, horizons->times.count);
        map_free(&horizons->by_stream);
    }

    int64_t *time = &horizons->times.items[map_get(&horizons->by_channel, key) - 1];
    *time = MAX(*time, begin);
    horizons->latest = MAX(horizons->latest, begin);
}

int64_t horizon_of(struct horizons *horizons, const struct ctf_stream *stream)
{
    uint64_t number = map_get(&horizons->by_stream, stream->index);

    if (!number) {
        number = map_get(&horizons->by_channel, channel_key(stream)) ?: UINT64_MAX;
        map_set(&horizons->by_stream, stream->index, number);
    }
    return number == UINT64_MAX ? INT64_MIN : horizons->times.items[number - 1];
}

void horizons_free(struct horizons *horizons)
{
    map_free(&horizons->by_channel);
    map_free(&horizons->by_stream);
    VECTOR_FREE(&horizons->times);
}
