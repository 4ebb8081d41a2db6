/*
 * The kernel domain. A source is one running channel: a tracefs instance, the probes that its
 * rules define, and a thread that turns the instance's pages into CTF payloads for a sink.
 */
#pragma once

#include "config/config.h"

#include <sillage/event.h>

/* One line on what this kernel offers, to be freed, or why it cannot be traced. */
MUST_CHECK struct error *kernel_describe(char **summary);
/* The sorted names that rules of the kind RULE_TRACEPOINT or RULE_SYSCALL can match. */
MUST_CHECK struct error *kernel_list(enum rule_kind kind, string_vector *names);

/*
 * Refuses what a source could not do, and records nothing. `accepted` is an earlier form of the
 * channel that passed, or NULL. `trackers` are the kernel domain's, here and below.
 */
MUST_CHECK struct error *kernel_check_channel(const struct channel_config *channel,
                                              const struct channel_config *accepted);
MUST_CHECK struct error *kernel_check_trackers(const struct tracker_config *trackers);
/* Hands `keep` an explanation of each enabled rule that matches no event of this kernel. */
void kernel_find_idle_rules(const struct channel_config *channel,
                            void (*keep)(void *owner, struct error *explanation), void *owner);

/* Describes a context of a checked channel, with a name to be freed. Payloads start with these. */
void kernel_context_field(const char *name, struct sillage_field *field);

/* A sink may write to this many bytes before a payload, so as to put its header there. */
#define KERNEL_PAYLOAD_HEADROOM 32

/* A source makes one of these calls at a time. On each CPU, time never goes back. */
struct kernel_sink {
    void *owner;
    struct error *(*declare)(void *owner, const struct sillage_description *event, uint32_t *id);
    void (*emit)(void *owner, unsigned cpu, uint32_t id, uint64_t time_ns, char *payload,
                 size_t size);
    void (*lose)(void *owner, unsigned cpu, uint64_t count);
    /* A number that either of those two changes in one step, and that outlives the process. */
    uint64_t (*tally)(void *owner, unsigned cpu);
};

struct kernel_source_options {
    const struct channel_config *channel;
    const struct tracker_config *trackers;
    struct kernel_sink sink;
    unsigned cpu_count;
    /*
     * With these, the source can outlive its process: it keeps the file `state_name` in
     * `run_directory`, and a source that is opened on the same file goes on where it was.
     */
    const char *run_directory, *state_name;
};

struct kernel_source;

/* Starts recording. */
MUST_CHECK struct error *kernel_source_open(const struct kernel_source_options *options,
                                            struct kernel_source **source);
/* Follows changed rules and trackers. After a failure, apply the earlier ones again. */
MUST_CHECK struct error *kernel_source_apply(struct kernel_source *source,
                                             const struct channel_config *channel,
                                             const struct tracker_config *trackers);
/* Returns once the sink has every event from before the call. */
void kernel_source_flush(struct kernel_source *source);
void kernel_source_dump_state(struct kernel_source *source);
/* While it is locked, a fork copies it whole. */
void kernel_source_lock(struct kernel_source *source);
void kernel_source_unlock(struct kernel_source *source);
/* In such a copy, once the original has died: goes on from its last event, with no thread. */
void kernel_source_take_over(struct kernel_source *source);
/* Ends recording and flushes. The sink is not called after this. */
void kernel_source_stop(struct kernel_source *source);
/* Removes a stopped source from the kernel. One that still records is left to be adopted. */
void kernel_source_close(struct kernel_source *source);

/*
 * Removes the instances and probes that no process holds: those that had no run directory, and
 * those of `run_directory` unless that is NULL.
 */
void kernel_sweep(const char *run_directory);
