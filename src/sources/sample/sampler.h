/* Turns the kernel's records, and looks at blocked threads, into events. One thread uses it at a
 * time. */
#pragma once

#include "sources/sample/events.h"
#include "sources/sample/walk.h"

struct sampler {
    struct perf_timers timers;
    struct sampled_tasks tasks;
    struct stack_walker walker;
    struct sample_writer writer;
    uint64_t period_ns;
    bool is_attached; /* to a running process, whose new threads may have got two timers */

    VECTOR(uint32_t) unseen_sleepers; /* in the order in which they blocked; some have woken */
    uint64_t last_look;
    uint32_t ended[1024]; /* the latest threads that have, by the remainder of their id */

    /* A ring that overwrites must be told again of the threads, each time it has taken so much. */
    uint64_t announce_every, announced_at_bytes;
    bool has_lost_records; /* since the threads were last checked against /proc */
    uint64_t last_check;

    VECTOR(struct error *) problems;
    bool has_met_refusal;
};

MUST_CHECK struct error *sampler_open(struct sampler *sampler,
                                      const struct event_source_options *options);
/* The tracked process is a child that has yet to run its program, unless the channel says so. */
MUST_CHECK struct error *sampler_start(struct sampler *sampler);
/* Takes what the kernel has recorded, and looks at threads that have blocked since the last round.
 */
void sampler_run_round(struct sampler *sampler);
/* The same, and notes the time, until which the waits that go on are known to have lasted. */
void sampler_flush(struct sampler *sampler);
void sampler_stop(struct sampler *sampler);
void sampler_free(struct sampler *sampler);
