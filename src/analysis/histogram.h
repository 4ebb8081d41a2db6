/* Durations in buckets whose width is a 32nd of their size. A zeroed histogram is empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    HISTOGRAM_PRECISION = 5 /* in bits */
};

struct histogram {
    uint64_t *buckets; /* only the range that is in use */
    uint32_t first, size;
    uint64_t count, least, most;
};

static inline uint32_t histogram_bucket(uint64_t value)
{
    int shift = 63 - HISTOGRAM_PRECISION - __builtin_clzll(value | 1 << HISTOGRAM_PRECISION);

    return (shift << HISTOGRAM_PRECISION) + (value >> shift);
}

/* The least value that goes into a bucket. */
uint64_t histogram_floor(uint32_t bucket);
/* Makes the value the least or the most, and room for its bucket. */
void histogram_widen(struct histogram *histogram, uint64_t value);

/* Gives whether the value is the first in its bucket. */
static inline bool histogram_add(struct histogram *histogram, uint64_t value)
{
    if (!histogram->count || value < histogram->least || value > histogram->most)
        histogram_widen(histogram, value);
    histogram->count++;
    return !histogram->buckets[histogram_bucket(value) - histogram->first]++;
}

/* By nearest rank, and off by at most 1/64 of itself. The histogram must not be empty. */
uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent);
void histogram_free(struct histogram *histogram);
