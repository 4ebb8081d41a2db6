/*
 * Reads CTF 1.8 and CTF 2 traces, anybody's, as one run of events in time order.
 *
 *     AUTO(reader_close) struct reader *reader = NULL;
 *     TRY(reader_open(&paths, &(struct reader_options){0}, &reader));
 *     for (const struct ctf_event *event; (event = reader_next(reader));)
 *         use(event);
 *     TRY(reader_take_error(reader));
 *
 * Look fields up once for each event class and keep them in an array indexed by `class->index`.
 * Classes, fields, streams and traces last until the reader is closed. A reader belongs to one
 * thread, and readers share nothing.
 */
#pragma once

#include "base/error.h"
#include "base/vector.h"
#include "ctf/field.h"

/* One metadata file and its streams. Rotated chunks are traces of their own. */
struct opened_trace {
    const char *path; /* of the folder that holds `metadata` */
    size_t index;     /* dense, from 0 */
    VECTOR(struct env_entry) env;
};

/* In the order in which they are shown. */
enum scope {
    SCOPE_PACKET_CONTEXT,
    SCOPE_STREAM_CONTEXT,
    SCOPE_EVENT_CONTEXT,
    SCOPE_PAYLOAD,
    SCOPE_COUNT,
};

/* Where a header keeps a wait for room among an event's values. All are 0 if it never has one. */
struct wait_slots {
    uint32_t variant, option, began, ended;
};

struct event_class {
    const char *name;
    size_t index; /* dense, from 0, over all traces; the same name may have several classes */
    const struct opened_trace *trace;
    int level;             /* LTTng's number, or -1 */
    const char *model_uri; /* or NULL */
    bool has_time;
    const struct field *scopes[SCOPE_COUNT]; /* structs, or NULL where the trace declares none */
    struct wait_slots wait;
};

/* The packets of one CPU of one channel, in however many files. */
struct ctf_stream {
    const char *path; /* of its first file */
    size_t index;     /* dense, from 0, over all traces */
    const struct opened_trace *trace;
    uint64_t class_id; /* the same for all of a channel's; known once a packet has been read */
};

/* It and its values are valid until the next call of reader_next. */
struct ctf_event {
    int64_t time; /* nanoseconds from the clock's origin, usually the Epoch; 0 with no clock */
    const struct event_class *class;
    const struct value *values; /* indexed by field->slot */
    const struct ctf_stream *stream;
};

/* What the tracer says that it dropped from a stream, between two times. */
struct loss {
    const struct ctf_stream *stream;
    uint64_t events, packets; /* one is 0; both are if it says only that some events may be gone */
    bool has_time;
    int64_t begin, end;
};

struct reader_options {
    /* If set, only events with begin <= time <= end are given, and other packets are skipped. */
    bool has_range;
    int64_t begin, end;
    /* Wait for more at the end of the files, until `on_idle` returns false. */
    bool follow;

    void *context;
    /* If set, the stream files for which it is false are not opened. */
    bool (*wants_file)(void *context, const char *path);
    /* Called from reader_next as it comes to each loss. The default prints a warning. */
    void (*on_loss)(void *context, const struct loss *loss);
    /* If set, it is told of each stream whose earliest packets are gone, as in a snapshot. */
    void (*on_late_start)(void *context, const struct ctf_stream *stream, int64_t begin);
    /* Takes a warning, such as that of a cut-off file. The default prints and frees it. */
    void (*on_warning)(void *context, struct error *warning);
    /* If set, it takes the error of a file that cannot be read, and the other files go on. */
    void (*on_damage)(void *context, struct error *error);
    /* Called before each wait for a trace that is still being written. */
    bool (*on_idle)(void *context);
};

/* For a first look at a trace, which leaves losses and warnings to the real reading. */
struct reader_options reader_quiet_options(void);

struct reader;

/* Opens every trace at or below each path. Finding none under a path is an error. */
MUST_CHECK struct error *reader_open(const string_vector *paths,
                                     const struct reader_options *options, struct reader **reader);
void reader_close(struct reader *reader);
DEFINE_CLEANUP(struct reader *, reader_close)

/* NULL at the end, or on an error. */
const struct ctf_event *reader_next(struct reader *reader);
/* Why reader_next gave NULL, or NULL if it came to the end. */
MUST_CHECK struct error *reader_take_error(struct reader *reader);

/* The latest end of the packets that it has come to, which may be well after the last event. */
int64_t reader_end_time(const struct reader *reader);

/* Where an event is stored. */
struct event_place {
    size_t file_index; /* below the number of files that the reader has met */
    const char *path;  /* valid as long as the event */
    const char *uuid;  /* of the trace, or NULL */
    int64_t begin;     /* of the file's first packet */
    uint64_t end_bit;  /* the place in the file just after the event */
};

/* Of the event that reader_next has just given. */
struct event_place reader_place(const struct reader *reader);

/* All are known once the reader is open, unless it follows a growing trace. */
size_t reader_class_count(const struct reader *reader);
const struct event_class *reader_class(const struct reader *reader, size_t index);
size_t reader_trace_count(const struct reader *reader);
const struct opened_trace *reader_trace(const struct reader *reader, size_t index);

/* The warning that the default `on_loss` prints. */
MUST_CHECK struct error *describe_loss(const struct loss *loss);

/* NULL if there is no such entry. */
const struct env_entry *trace_env(const struct opened_trace *trace, const char *name);
const char *trace_env_text(const struct opened_trace *trace, const char *name);

/* A field of the payload, or NULL. */
const struct field *event_class_field(const struct event_class *class, const char *name);
/* A field of the event's, the stream's or the packet's context (vtid, cpu_id), or NULL. */
const struct field *event_class_context(const struct event_class *class, const char *name);
/* The integer context that has the id of an event's thread or of its process, or NULL. */
const struct field *event_class_tid(const struct event_class *class);
const struct field *event_class_pid(const struct event_class *class);

/* Check `field->kind` when you look the field up: a trace may give any name any kind. */
static inline const struct value *event_value(const struct ctf_event *event,
                                              const struct field *field)
{
    return &event->values[field->slot];
}

/*
 * How many nanoseconds the event's thread waited for room in Sillage's buffers, after its previous
 * event and before this one's time. That is the tracer's delay, not the program's.
 */
static inline uint64_t event_tracer_wait(const struct ctf_event *event)
{
    const struct wait_slots *wait = &event->class->wait;

    if (!wait->variant || event->values[wait->variant].integer != wait->option)
        return 0;
    return event->values[wait->ended].integer - event->values[wait->began].integer;
}
