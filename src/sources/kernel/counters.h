/*
 * The perf:cpu contexts of kernel events. tracefs cannot record a counter, so each event also has a
 * twin in perf, whose samples hold the counters of its CPU. A record takes the values of its own
 * sample or, where the order of the two is not known, of the one that is nearest in time.
 */
#pragma once

#include "config/config.h"
#include "sources/kernel/twin_order.h"

#define CPU_COUNTER_PREFIX "perf:cpu:"

struct cpu_counters;

/* Refuses a name that means no counter, or one that this machine lacks. */
MUST_CHECK struct error *cpu_counter_check(const char *name);

/* How many of these contexts the channel has. */
size_t cpu_counters_in(const struct channel_config *channel);

/* Sets NULL if the channel has no such context. Even on failure, the result is to be closed. */
MUST_CHECK struct error *cpu_counters_open(const struct channel_config *channel, unsigned cpu_count,
                                           struct cpu_counters **counters);
void cpu_counters_close(struct cpu_counters *counters);

/* Gives each event that is shown a twin, unless it has one. Call it before any is turned on. */
MUST_CHECK struct error *cpu_counters_watch(struct cpu_counters *counters,
                                            const selection_vector *selection);
void cpu_counters_unwatch(struct cpu_counters *counters, uint16_t type);

/* In the order of the contexts, until the next call. NULL if the sample was lost. */
const uint64_t *cpu_counters_at(struct cpu_counters *counters, unsigned cpu, uint16_t type,
                                uint64_t time_ns);
/* For when the records up to that time are done. It makes room for more samples. */
void cpu_counters_pass(struct cpu_counters *counters, uint64_t time_ns);
