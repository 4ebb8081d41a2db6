/* Which events the analysis understands, which of its parts handles each, and with what fields. */
#pragma once

#include "analysis/analysis.h"
#include "analysis/providers.h"

/* A list of these ends with one that has no pattern. */
struct known_event {
    const char *pattern;
    event_handler *handle;
    /* A field is an integer unless marked $ for text, and is required unless marked ?. */
    const char *fields[MOST_HANDLER_FIELDS];
    const void *detail; /* for a handler that several events share */
};

void class_info_of(struct analysis *analysis, const struct event_class *class,
                   struct class_info *info);

/* The value of the handler's nth field, or 0 if it is optional and absent. */
static inline uint64_t integer_field(const struct class_info *info, const struct ctf_event *event,
                                     int nth)
{
    return info->fields[nth] ? event_value(event, info->fields[nth])->integer : 0;
}

/* Its stack's number, or STACK_NONE. */
static inline uint64_t event_stack(const struct class_info *info, const struct ctf_event *event)
{
    return info->stack ? event_value(event, info->stack)->integer : STACK_NONE;
}

static inline void observe_slice(const struct analysis *analysis, const struct slice *slice)
{
    if (analysis->observer)
        analysis->observer->on_slice(analysis->observer->context, slice);
}

static inline struct task_ids *task_ids_of(struct analysis *analysis)
{
    return &analysis->activities.modules.task_ids;
}

/* Where the call that an event records was made. */
struct activity *calling_site(struct analysis *analysis, const struct traced_thread *thread,
                              const struct class_info *info, const struct ctf_event *event);
