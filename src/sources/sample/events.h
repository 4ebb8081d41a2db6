/* The sampler's events, which docs/sampling.md describes, and how they reach its channel. */
#pragma once

#include "sources/sample/processes.h"
#include "sources/source.h"

enum sample_event {
    SAMPLE_SETTINGS,
    SAMPLE_THREAD,
    SAMPLE_TICK,
    SAMPLE_RUNNING,
    SAMPLE_PREEMPTED,
    SAMPLE_BLOCKED,
    SAMPLE_WAIT,
    SAMPLE_EXIT,
    SAMPLE_MARK,
    SAMPLE_PROBLEM,
    SAMPLE_EVENT_COUNT,
};

struct sample_writer {
    struct event_sink sink;
    uint32_t pid; /* of the first process, whose ids the events about no thread have */
    uint32_t ids[SAMPLE_EVENT_COUNT];
    /* Of what is written next. The time never goes back, so that a trace keeps the order. */
    uint64_t time;
    unsigned cpu;
    uint64_t bytes;  /* roughly, so far */
    bool has_failed; /* an event was lost since this was cleared */
};

MUST_CHECK struct error *sample_writer_open(struct sample_writer *writer,
                                            const struct event_sink *sink, uint32_t pid);
void sample_writer_move(struct sample_writer *writer, uint64_t time, unsigned cpu);

/* For an event with no fields. The task may be NULL. */
void write_plain(struct sample_writer *writer, enum sample_event event,
                 const struct sampled_task *task);
void write_settings(struct sample_writer *writer, uint64_t period_ns, bool sees_kernel,
                    bool follows_loss);
void write_thread(struct sample_writer *writer, const struct sampled_task *task);
void write_tick(struct sample_writer *writer, const struct sampled_task *task, uint64_t stack,
                bool is_in_kernel);
void write_wait(struct sample_writer *writer, const struct sampled_task *task);
void write_problem(struct sample_writer *writer, const struct error *problem);
