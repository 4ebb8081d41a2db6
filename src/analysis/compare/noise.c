#include "analysis/compare/noise.h"

#include "base/sorted.h"

#include <math.h>
#include <stdlib.h>

#define ERRORS 2.5
/* No number of calls averages out what differs between runs, such as the layout of memory. */
#define LEAST_MARGIN 0.025
/* One call shows nothing of its spread, so it must double. A few more soon show theirs. */
#define MARGIN_OF_ONE 0.33
/* Of a margin that is not measured. What has tripled then counts as changed. */
#define WIDEST_GUESS 0.5
/* The slowest hundredth are mostly those that met an interrupt or a cold cache. */
#define MARGIN_OF_TAIL 0.15
#define STEADY_SHARE 0.9

enum {
    CLOCK_STEP_NS = 15, /* some processors' counters advance only this often */
    INTERRUPT_NS = 2000,
    /* Calls that are this many and this short are seldom stalled, so a stall stands out. */
    FEWEST_WITNESSES = 100,
    LONGEST_WITNESS_NS = 100000,
    SHORTEST_TURN_NS = 750000, /* that the scheduler gives another thread */
    LONGEST_STALL_NS = 10000000,
    FEWEST_RATIOS = 12,
};

static struct estimate around(double value, double margin)
{
    return (struct estimate){value, fmax(value * (1 - margin), 0), value * (1 + margin)};
}

static double least_margin(uint64_t count)
{
    return fmax(MARGIN_OF_ONE / (double)count, LEAST_MARGIN);
}

static double middle_of(const struct histogram *durations, uint32_t at)
{
    const double middle = ((double)histogram_floor(durations->first + at) +
                           (double)histogram_floor(durations->first + at + 1)) /
                          2;

    return fmin(fmax(middle, (double)durations->least), (double)durations->most);
}

/* The shortest has rank 1. */
static double duration_of_rank(const struct histogram *durations, double rank)
{
    uint32_t at = 0;

    for (uint64_t seen = durations->buckets[0]; (double)seen < rank && at + 1 < durations->size;)
        seen += durations->buckets[++at];
    return middle_of(durations, at);
}

/* The rank of a true percentile among the calls is binomial, whatever their durations are. */
struct estimate estimate_percentile(const struct histogram *durations, unsigned percent)
{
    const double share = percent / 100.0, count = (double)durations->count;
    const double rank = share * count, spread = ERRORS * sqrt(count * share * (1 - share));
    struct estimate estimate =
        around((double)histogram_percentile(durations, percent), least_margin(durations->count));

    estimate.low = fmin(estimate.low, duration_of_rank(durations, floor(rank - spread)));
    estimate.high = fmax(estimate.high, duration_of_rank(durations, ceil(rank + spread) + 1));
    /* With too few calls, a high percentile is only the maximum. */
    if (percent > 50 && rank + spread >= count)
        estimate = (struct estimate){estimate.value, 0, INFINITY};
    return percent > 50 ? estimate_widen(estimate, MARGIN_OF_TAIL, INTERRUPT_NS)
                        : estimate_widen(estimate, 0, CLOCK_STEP_NS);
}

struct spread {
    double mean, deviation;
};

/* No duration counts for more than `most`. */
static struct spread spread_of(const struct histogram *durations, double most)
{
    double sum = 0, squares = 0;

    for (uint32_t at = 0; at < durations->size; at++) {
        const double duration = fmin(middle_of(durations, at), most);

        sum += duration * (double)durations->buckets[at];
        squares += duration * duration * (double)durations->buckets[at];
    }

    const double mean = sum / (double)durations->count;
    return (struct spread){mean, sqrt(fmax(squares / (double)durations->count - mean * mean, 0))};
}

/* A self time is a share of the durations, and a stall that falls in it counts for more there. */
static struct estimate sum_with_spread(double sum, struct spread spread, uint64_t count)
{
    const double whole = spread.mean * (double)count;
    const double margin = whole > 0 ? ERRORS * spread.deviation * sqrt((double)count) / whole : 0;
    const double of_share = sum > 0 ? fmin(margin * sqrt(whole / sum), WIDEST_GUESS) : 0;

    return around(sum, fmax(fmax(margin, of_share), least_margin(count)));
}

struct estimate estimate_sum(uint64_t sum, const struct histogram *durations)
{
    return sum_with_spread((double)sum, spread_of(durations, INFINITY), durations->count);
}

struct estimate estimate_steady_sum(uint64_t sum, const struct histogram *durations)
{
    const double most = duration_of_rank(durations, ceil(STEADY_SHARE * (double)durations->count));
    const struct spread all = spread_of(durations, INFINITY), steady = spread_of(durations, most);

    return sum_with_spread(all.mean > 0 ? (double)sum * steady.mean / all.mean : (double)sum,
                           steady, durations->count);
}

/* The parts are taken to vary by as much as they are long. */
struct estimate estimate_parts(uint64_t sum, uint64_t count)
{
    return around((double)sum,
                  fmin(fmax(ERRORS / sqrt((double)(count ?: 1)), 2 * LEAST_MARGIN), WIDEST_GUESS));
}

/* The square root of a count of chance has an error of a half, however small the count is. */
struct estimate estimate_samples(uint64_t sum, uint64_t period)
{
    const double count = (double)sum / (double)period;
    const struct estimate by_chance = {(double)sum,
                                       (double)period * pow(fmax(sqrt(count) - ERRORS / 2, 0), 2),
                                       (double)period * pow(sqrt(count + 1) + ERRORS / 2, 2)};

    return estimate_widen(by_chance, LEAST_MARGIN, 0);
}

/* The same work makes nearly the same calls, so counts vary far less than those of chance would. */
struct estimate estimate_count(uint64_t count)
{
    return around((double)count, count ? fmax(0.5 / sqrt((double)count), LEAST_MARGIN / 5) : 0);
}

struct estimate estimate_size(uint64_t bytes)
{
    return around((double)bytes, LEAST_MARGIN / 5);
}

struct estimate estimate_both(struct estimate first, struct estimate second)
{
    const double value = first.value + second.value;

    return (struct estimate){value,
                             value - hypot(first.value - first.low, second.value - second.low),
                             value + hypot(first.high - first.value, second.high - second.value)};
}

struct estimate estimate_widen(struct estimate estimate, double share, double amount)
{
    const double margin = estimate.value * share + amount;

    return (struct estimate){estimate.value,
                             estimate.value - hypot(estimate.value - estimate.low, margin),
                             estimate.value + hypot(estimate.high - estimate.value, margin)};
}

static bool shows_stalls(const struct histogram *durations)
{
    return durations->count >= FEWEST_WITNESSES &&
           histogram_percentile(durations, 50) <= LONGEST_WITNESS_NS;
}

double stalled_share(const struct histogram *durations)
{
    if (!shows_stalls(durations) || durations->most <= SHORTEST_TURN_NS)
        return 0;
    return 1 - spread_of(durations, SHORTEST_TURN_NS).mean / spread_of(durations, INFINITY).mean;
}

double longest_stall(const struct histogram *durations)
{
    if (!shows_stalls(durations))
        return 0;
    return fmin((double)(durations->most - histogram_percentile(durations, 99)), LONGEST_STALL_NS);
}

static int compare_doubles(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

/* The quartiles of a normal distribution are 1.35 deviations apart, and a ratio has two errors. */
double margin_of_drift(double *ratios, size_t count)
{
    if (count < FEWEST_RATIOS)
        return 0;
    qsort(ratios, count, sizeof *ratios, compare_doubles);
    return ERRORS * log(ratios[count - 1 - count / 4] / ratios[count / 4]) / 1.35 / M_SQRT2;
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
    if (!from->count)
        return;
    histogram_widen(into, from->least);
    into->count += from->count;
    histogram_widen(into, from->most);
    for (uint32_t at = 0; at < from->size; at++)
        into->buckets[from->first - into->first + at] += from->buckets[at];
}
