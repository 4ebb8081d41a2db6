/*
 * A source writes the events of a domain that the traced programs do not write themselves. The
 * engine opens one for each channel that records, and knows it only through this interface.
 */
#pragma once

#include "config/config.h"
#include "shared/stack_table.h"

#include <sillage/event.h>

/* A sink may write to this many bytes before a payload, so as to put its header there. */
#define SINK_HEADROOM 32

/* Where a source puts events. It makes one call at a time. On each CPU, time never goes back. */
struct event_sink {
    void *data;
    struct error *(*declare)(void *data, const struct sillage_description *event, uint32_t *id);
    /* False if the event was lost, which is counted already. */
    bool (*emit)(void *data, unsigned cpu, uint32_t id, uint64_t time_ns, char *payload,
                 size_t size);
    void (*lose)(void *data, unsigned cpu, uint64_t count);
    /* A number that either of those two changes in one step, and that outlives the process. */
    uint64_t (*tally)(void *data, unsigned cpu);
};

struct event_source_options {
    const struct channel_config *channel;
    const struct tracker_config *trackers; /* its domain's, here and below */
    struct event_sink sink;
    struct stack_table stacks; /* for those that its events refer to, if the channel has one */
    unsigned cpu_count;
    bool is_urgent; /* the sink wants each event at once */
    /*
     * With these, the source can outlive its process: it keeps the file `state_name` in
     * `run_directory`, and a source that is opened on the same file goes on where it was.
     */
    const char *run_directory, *state_name;
};

/* Only a source that no daemon has may leave `check_trackers` and `apply` NULL. */
struct event_source_ops {
    /* Refuses what it could not record. `accepted` is an earlier form that passed, or NULL. */
    struct error *(*check_channel)(const struct channel_config *channel,
                                   const struct channel_config *accepted);
    struct error *(*check_trackers)(const struct tracker_config *trackers);
    /* Hands `keep` an explanation of each enabled rule that matches no event. */
    void (*find_idle_rules)(const struct channel_config *channel,
                            void (*keep)(void *data, struct error *explanation), void *data);
    /* Describes a checked context, with a name to be freed. Payloads start with the contexts. */
    void (*context_field)(const char *name, struct sillage_field *field);
    /* Removes what dead tracers left: those with no run directory, and those of this one if any. */
    void (*remove_abandoned)(const char *run_directory);

    /* Starts recording. */
    struct error *(*open)(const struct event_source_options *options, void **source);
    /* Follows changed rules and trackers. After a failure, apply the earlier ones again. */
    struct error *(*apply)(void *source, const struct channel_config *channel,
                           const struct tracker_config *trackers);
    /* Returns once the sink has every event from before the call. */
    void (*flush)(void *source);
    /* Emits the events that describe what exists already, such as threads. */
    void (*dump_state)(void *source);
    /* While it is locked, a fork copies it whole. */
    void (*lock)(void *source);
    void (*unlock)(void *source);
    /* In such a copy, once the original has died: goes on from its last event, with no thread. */
    void (*take_over)(void *source);
    /* Ends recording and flushes. The sink is not called after this. */
    void (*stop)(void *source);
    /* Removes a stopped source from the system. One that still records is left to be adopted. */
    void (*close)(void *source);
};

/* NULL if the traced programs write that domain's events. */
const struct event_source_ops *domain_source(enum domain domain);
