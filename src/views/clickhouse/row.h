/* The table of events, and an event as one of its rows. docs/fleets.md describes the columns. */
#pragma once

#include "base/buffer.h"
#include "ctf/reader/reader.h"

#define TABLE_DEFINITION                                                                       \
    "(date Date, time Int64, host String, session String, event String, process UInt32, "      \
    "thread UInt32, program String, fields String, context String, source UInt64, "            \
    "position UInt64) ENGINE = ReplacingMergeTree PARTITION BY date ORDER BY (host, session, " \
    "event, time, source, position)"
#define ROW_COLUMNS                                                                         \
    "date, time, host, session, event, process, thread, program, fields, context, source, " \
    "position"

/* A stream file. Its id is the same wherever it is moved to, and however much it grows. */
struct origin {
    uint64_t id;
    const char *host, *session;
};

/* Where a class keeps the columns that are not the same for all of its events. */
struct row_shape {
    bool is_known;
    const struct field *process, *thread, *program;
    uint32_t trace_process;
    const char *trace_program;
};

void origin_describe(struct origin *origin, const struct event_place *place,
                     const struct opened_trace *trace);
/* The value of the column `date`: days since the Epoch, in UTC. */
uint16_t row_date(const struct ctf_event *event);
/* Appends a row in the format RowBinary. A class's `shape` starts zeroed. */
void row_append(struct buffer *out, struct row_shape *shape, const struct ctf_event *event,
                const struct origin *origin, uint64_t position);
