/* The events that describe the threads which already exist. Rules match them as tracepoints. */
#pragma once

#include "sources/kernel/transcoder.h"

#define STATEDUMP_SYSTEM "lttng_statedump"

enum statedump_event {
    STATEDUMP_START,
    STATEDUMP_PROCESS_STATE,
    STATEDUMP_END,
    STATEDUMP_EVENT_COUNT,
};

extern const struct sillage_description statedump_events[STATEDUMP_EVENT_COUNT];

struct statedump {
    bool wanted[STATEDUMP_EVENT_COUNT];
    uint32_t ids[STATEDUMP_EVENT_COUNT];
};

MUST_CHECK struct error *statedump_want(struct statedump *dump, const struct event_sink *sink,
                                        const char *name);
void statedump_emit(const struct statedump *dump, struct transcoder *transcoder,
                    const struct task_status *threads, size_t count, uint64_t time_ns);
