/*
 * How far a figure may be from what another run of the same program would give. Two figures differ
 * if their margins do not meet. Each margin is 2.5 standard errors wide on either side, so that a
 * table of a thousand rows seldom has one that differs by chance.
 */
#pragma once

#include "analysis/histogram.h"

#include <stdbool.h>
#include <stddef.h>

struct estimate {
    double value, low, high;
};

/* None of the histograms may be empty. */
struct estimate estimate_percentile(const struct histogram *durations, unsigned percent);
/* Of a time that grows with the sum of the durations. */
struct estimate estimate_sum(uint64_t sum, const struct histogram *durations);
/*
 * The same, were the slowest tenth no slower than the rest. A busy machine stalls a few calls
 * for very long, and more in one run than in the next.
 */
struct estimate estimate_steady_sum(uint64_t sum, const struct histogram *durations);
/* Of a time that is made of so many parts, of which no more is known. */
struct estimate estimate_parts(uint64_t sum, uint64_t count);
/* Of a time that samples found, each of which stands for `period`. It may be 0. */
struct estimate estimate_samples(uint64_t sum, uint64_t period);
struct estimate estimate_count(uint64_t count);
struct estimate estimate_size(uint64_t bytes);
/* Of two whose errors are independent. */
struct estimate estimate_both(struct estimate first, struct estimate second);

/* Adds a share of the value, and an amount, to either margin. */
struct estimate estimate_widen(struct estimate estimate, double share, double amount);

/* The longest that the machine seems to have held up one of these calls; 0 if they can't tell. */
double longest_stall(const struct histogram *durations);
/* The share of their time for which other threads seem to have had the CPU; 0 if they can't tell.
 */
double stalled_share(const struct histogram *durations);
/*
 * A machine's speed varies for longer than many calls last, which no one row shows. The ratios of
 * after to before in many rows do, since a real change is in few of them or the same in all. Gives
 * the share by which to widen margins, and reorders the ratios.
 */
double margin_of_drift(double *ratios, size_t count);

static inline bool estimates_differ(struct estimate before, struct estimate after)
{
    return after.low > before.high || after.high < before.low;
}

void histogram_merge(struct histogram *into, const struct histogram *from);
