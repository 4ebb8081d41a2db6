/* Sorts a source's files into traces and streams, and keeps the traces' plans up to date. */
#pragma once

#include "ctf/dialect.h"
#include "ctf/reader/cursor.h"

struct listed_trace {
    const struct source_file *metadata;
    uint64_t size_read;
    struct metadata_parser parser;
    struct decode_plan plan;
    size_t class_count; /* of the plan's that the catalog lists */
    bool is_known_abandoned;
};

/* A stream, with what places it among others whose events have the same time. */
struct listed_stream {
    struct stream_cursor cursor;
    const struct stream_plan *first_plan;
    const char *uuid; /* of its trace, or NULL */
    size_t trace_index;
    uint64_t class_id, instance;
    size_t file_number; /* tells apart streams that have no instance id; else 0 */
    size_t rank;
    bool has_event; /* that the reader has yet to give */
};

struct trace_catalog {
    struct cursor_setting setting;
    VECTOR(struct listed_trace *) traces;
    VECTOR(const struct event_class *) classes;
    VECTOR(struct listed_stream *) streams; /* by rank */
    VECTOR(struct stream_file) unsorted;    /* whose first packet has yet to arrive */
    size_t file_count;                      /* of the source's that have been seen */
    void *traces_by_file, *streams_by_identity;
};

struct trace_catalog *reader_catalog(struct reader *reader);

/* Updates the source, and takes in what is new. */
MUST_CHECK struct error *catalog_update(struct trace_catalog *catalog, bool wait);
/* Frees what the catalog holds, the source too. */
void catalog_free(struct trace_catalog *catalog);
