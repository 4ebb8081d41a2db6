/* Turns the kernel's records into calls of a sink. */
#pragma once

#include "sources/kernel/contexts.h"
#include "sources/kernel/copy_plan.h"
#include "sources/kernel/counters.h"
#include "sources/kernel/user_stacks.h"
#include "sources/source.h"

/* What is done with the records of one type. */
struct transcoding {
    char *name;
    struct kernel_layout layout;
    struct copy_plan plan;
    struct thread_fields *thread_fields; /* or NULL */
    const struct layout_field *forked;   /* FORK_EVENT's child_tid; otherwise NULL */
    uint32_t id;                         /* the sink's, once it is declared */
    bool declared;
    bool shown; /* otherwise only the contexts want it */
};

struct transcoder {
    struct event_sink sink;
    struct contexts *contexts;
    struct cpu_counters *counters; /* or NULL */
    struct user_stacks *stacks;    /* or NULL */
    struct transcoding **by_type;
    uint64_t *latest; /* the time of each CPU's last event */
    size_t record_limit;
    char *staging, *payload; /* the second is inside the first */
    size_t payload_capacity;
};

void transcoder_init(struct transcoder *transcoder, const struct channel_config *channel,
                     const struct event_sink *sink, unsigned cpu_count, size_t record_limit);
void transcoder_free(struct transcoder *transcoder);

/* Takes the layout. */
struct transcoding *transcoder_add(struct transcoder *transcoder, const char *name,
                                   struct kernel_layout *layout);
MUST_CHECK struct error *transcoder_show(struct transcoder *transcoder,
                                         struct transcoding *transcoding);

/* COPY_SLACK bytes after the record must be readable. */
void transcode(struct transcoder *transcoder, unsigned cpu, uint64_t time_ns, const char *record,
               size_t size);
/* Emits a short event of our own, as the calling thread's. */
void transcoder_inject(struct transcoder *transcoder, uint32_t id, uint64_t time_ns,
                       const void *fields, size_t size);
