/*
 * One CTF trace: a folder, and the metadata that the streams in it share. It keeps its own copy of
 * each description, as catalogs go away and programs can write to them. Any thread may call.
 */
#pragma once

#include "base/vector.h"
#include "ctf/metadata.h"
#include "session/drain/output.h"
#include "shared/catalog.h"

#include <pthread.h>

struct declared_event {
    struct flat_description *flat; /* NULL if no description has this id */
    bool drafted, declared;        /* in the text that is being written, and in the file */
};

/* A channel's share of the trace. Its place among the others is its stream id. */
struct stream_class {
    bool used, drafted, declared;
    struct ctf_stream_traits traits;
    VECTOR(struct sillage_field) contexts;
    size_t common_contexts; /* the rest were added later, so each event says whether it has them */
    VECTOR(struct declared_event) events;
    uint32_t first_unknown;
};

struct trace_writer {
    char *folder;
    struct ctf_trace identity; /* its strings are the trace's own */

    pthread_mutex_t lock; /* never held while the store is called */
    VECTOR(struct stream_class) classes;
    bool has_news;

    pthread_mutex_t file_lock; /* taken before `lock` */
    uint64_t epoch;            /* of the output in which the metadata file was begun, or 0 */
    uint64_t metadata_size;
};

struct trace_writer *trace_new(const char *folder, const struct ctf_trace *identity);
void trace_free(struct trace_writer *trace);

/* Copies the contexts. A later call may have more, but the same number of common ones. */
void trace_set_class(struct trace_writer *trace, uint32_t stream_id,
                     struct ctf_stream_traits traits, const struct sillage_field *contexts,
                     size_t context_count, size_t common_contexts);

/* Ignores a description that is not valid, or whose id has one. */
void trace_learn_event(struct trace_writer *trace, uint32_t stream_id, uint32_t id,
                       const void *flat, size_t size);
void trace_learn(struct trace_writer *trace, uint32_t stream_id,
                 const struct event_catalog *catalog);
/* Gives a new catalog the ids that the stream class has used. */
void trace_teach(struct trace_writer *trace, uint32_t stream_id, struct event_catalog *catalog);

/* Brings the metadata file up to date. Only these four can wait for the store. */
MUST_CHECK struct error *trace_declare(struct trace_writer *trace,
                                       const struct drain_output *output);
/* Adds text to one of Sillage's own files in the trace's folder. */
MUST_CHECK struct error *trace_append(struct trace_writer *trace, const struct drain_output *output,
                                      const char *name, const char *text, size_t size);
/* Notes that a stream file has at least this size. False if that could not be stored. */
bool trace_list_stream(struct trace_writer *trace, const struct drain_output *output,
                       const char *name, uint64_t size);
/* Makes the next trace_declare() write the whole file again. */
void trace_redeclare(struct trace_writer *trace, int64_t clock_offset);

/* In a forked copy of a process that has since died, whose threads may have held the locks. */
void trace_take_over(struct trace_writer *trace);

/* A trace with the same content and a UUID of its own, for a snapshot. */
struct trace_writer *trace_copy(struct trace_writer *trace, uint64_t uuid_seed);
void uuid_from_seed(uint8_t uuid[16], uint64_t seed, const char *name);
