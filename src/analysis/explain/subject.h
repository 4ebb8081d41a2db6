/* Chooses the span or call to explain, which is the subject, and typical ones of its name. */
#pragma once

#include "analysis/analysis.h"

struct explain_request {
    struct analysis_request analysis; /* whose range and choice narrow down the candidates */
    const char *name;                 /* or a pattern, or NULL for any span or else any function */
    bool has_time;
    int64_t time; /* it began then, or else was open then; otherwise the slowest is meant */
    uint32_t tid; /* or 0 for any thread */
    /* Nothing outside the range is looked at, which is quicker but may miss how a wait began. */
    bool stays_in_range;
};

enum {
    MOST_TYPICAL = 9
};

/* Enough to know an instance again in another reading. */
struct instance_mark {
    int64_t begin, end;
    uint64_t duration;
    uint32_t own_tid;
    bool is_unfinished;
};

struct subject_choice {
    char *name;
    enum activity_kind kind;
    struct instance_mark subject;
    bool caused_save;
    struct instance_mark typical[MOST_TYPICAL]; /* whose durations are nearest to the median */
    size_t typical_count;
    uint64_t peer_count;     /* of the whole instances that they were taken from */
    bool peers_are_selected; /* and not all that have the name */
};

/* Free `choice->name` even if it fails. */
MUST_CHECK struct error *subject_choose(const struct explain_request *request,
                                        struct subject_choice *choice);
/* The request for all that may bear on the subject, selected or not. */
struct analysis_request subject_surroundings(const struct explain_request *request);
