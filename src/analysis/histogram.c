#include "analysis/histogram.h"

#include "base/alloc.h"

#include <string.h>
#include <sys/param.h>

uint64_t histogram_floor(uint32_t bucket)
{
    uint32_t shift = MAX(bucket >> HISTOGRAM_PRECISION, 1) - 1;

    return (uint64_t)(bucket - (shift << HISTOGRAM_PRECISION)) << shift;
}

void histogram_widen(struct histogram *histogram, uint64_t value)
{
    histogram->least = histogram->count ? MIN(histogram->least, value) : value;
    histogram->most = MAX(histogram->most, value);

    uint32_t first = histogram_bucket(histogram->least);
    uint32_t size = histogram_bucket(histogram->most) - first + 1;
    if (size == histogram->size)
        return;

    uint64_t *buckets = allocate(size, sizeof *buckets);
    if (histogram->size)
        memcpy(buckets + (histogram->first - first), histogram->buckets,
               histogram->size * sizeof *buckets);
    free(histogram->buckets);
    histogram->buckets = buckets;
    histogram->first = first;
    histogram->size = size;
}

uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent)
{
    uint64_t rank = (histogram->count * percent + 99) / 100;
    uint32_t at = 0;

    if (rank == histogram->count)
        return histogram->most;
    for (uint64_t seen = histogram->buckets[0]; seen < rank;)
        seen += histogram->buckets[++at];

    uint64_t floor = histogram_floor(histogram->first + at);
    uint64_t middle = floor + (histogram_floor(histogram->first + at + 1) - floor) / 2;
    return MIN(MAX(middle, histogram->least), histogram->most);
}

void histogram_free(struct histogram *histogram)
{
    free(histogram->buckets);
    *histogram = (struct histogram){0};
}
