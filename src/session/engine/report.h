/* What became of a session's events. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

struct session;
typedef VECTOR(struct error *) error_vector;

struct channel_report {
    uint64_t recorded;    /* events in the trace, or in the buffers on their way there */
    uint64_t lost;        /* events that are counted in the trace as discarded */
    uint64_t overwritten; /* events, in a channel that overwrites */
    uint64_t overwritten_blocks;
    uint64_t bytes_written;
    uint64_t waited_ns;    /* for room, by all threads together */
    unsigned fill_percent; /* of the fullest ring */
};

/* The code of a problem that kept a whole program, or a stretch of it, out with no count. */
#define PROBLEM_PROGRAM_MISSED 1000

struct session_report {
    VECTOR(struct channel_report) channels; /* in the configuration's order */
    unsigned programs;                      /* attached to the session's buffers now */
    /* Whatever kept events out: a full disk, overflow, a program that could not attach. */
    error_vector problems;
    /* Rules that matched no event of any program so far. For `stop`, `destroy` and `record`. */
    error_vector idle_rules;
};

void session_report(struct session *session, struct session_report *report);
/* The same with no job and no wait. It misses the buffers that the session has yet to adopt. */
void session_report_at_once(struct session *session, struct session_report *report);
/* Cheaper, for a progress line: no problems and no idle rules. */
void session_count(struct session *session, struct session_report *report);
struct channel_report session_report_total(const struct session_report *report);
bool session_report_has_missed_programs(const struct session_report *report);
void session_report_free(struct session_report *report);
