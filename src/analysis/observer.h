/* For an observer that has no use for some of what every observer is told. */
#pragma once

#include "analysis/analysis.h"

static inline void ignore_event(void *context, const struct traced_thread *thread,
                                const struct class_info *info, const struct ctf_event *event)
{
    (void)context, (void)thread, (void)info, (void)event;
}

static inline void ignore_slice(void *context, const struct slice *slice)
{
    (void)context, (void)slice;
}

static inline void ignore_gap(void *context, int64_t begin, int64_t end)
{
    (void)context, (void)begin, (void)end;
}

/* As an observer's `on_call`, it lets the analysis take functions' calls at its full speed. */
static inline void ignore_call(void *context, const struct traced_thread *thread, uint32_t level,
                               const struct activity *function, int64_t begin, int64_t end)
{
    (void)context, (void)thread, (void)level, (void)function, (void)begin, (void)end;
}

static inline struct observer observer_completed(struct observer observer)
{
    observer.on_event = observer.on_event ?: ignore_event;
    observer.on_slice = observer.on_slice ?: ignore_slice;
    observer.on_loss = observer.on_loss ?: ignore_gap;
    return observer;
}
