/* Writes CTF 1.8 metadata under LTTng's conventions. Each call appends whole declarations. */
#pragma once

#include "base/buffer.h"

#include <sillage/event.h>
#include <stdbool.h>

/* Of the layout of Sillage's traces. It is in their `env` block as sillage_trace_format. */
#define CTF_TRACE_FORMAT 1

/* One that a plug-in keeps. With a frequency of 0, it is CLOCK_MONOTONIC. */
struct ctf_clock {
    uint64_t frequency;
    char *name; /* an identifier */
    char *description, *uuid;
};

struct ctf_trace {
    uint8_t uuid[16];
    bool is_kernel;
    bool is_ctf_2;             /* so its text is to go through ctf/json/writer.h */
    bool has_metadata_packets; /* so its text is to go through metadata_pack() */
    bool is_compressed;        /* its streams */
    const char *name;
    int64_t created;               /* seconds since 1970 */
    const struct ctf_clock *clock; /* or NULL */
    int64_t clock_offset;          /* the clock's zero, in nanoseconds since 1970 */
    uint32_t user;
    /* Only if its programs are in a container. */
    const char *container;
    uint32_t ipc_namespace;
    /* Only if the trace has one process's buffers. */
    const char *program;
    int32_t pid;
    int64_t joined; /* when it made them, in seconds since 1970 */
    /* Entries from the two functions below, or NULL: of a snapshot, and of all that the tracer
     * writes. */
    const char *more_environment, *tracer_environment;
};

void ctf_write_text(struct buffer *out, const char *name, const char *text);
void ctf_write_number(struct buffer *out, const char *name, uint64_t number);
void ctf_write_preamble(struct buffer *out, const struct ctf_trace *trace);

struct ctf_stream_traits {
    bool may_wait;   /* for room, so the event header has a third form, which says for how long */
    bool mixes_cpus; /* in one packet, which then has its lane's number in place of a CPU's */
};

/* Every record of the stream class starts with these contexts. */
void ctf_write_stream(struct buffer *out, uint32_t stream_id, struct ctf_stream_traits traits,
                      const struct sillage_field *contexts, size_t context_count);

/* These contexts follow the stream's, in this event's records alone. */
void ctf_write_event(struct buffer *out, uint32_t stream_id, uint32_t id,
                     const struct sillage_description *description,
                     const struct sillage_field *contexts, size_t context_count);

/* Such as 20240131T235959+0100, in local time. */
struct ctf_date {
    char text[32];
};

struct ctf_date ctf_date(int64_t seconds);

/* What tells this boot of this machine from all others, as a UUID; "" if it is unknown. */
struct boot_id {
    char text[40];
};

struct boot_id boot_id(void);
