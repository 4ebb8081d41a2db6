/* What a snapshot's metadata says of the moment at which it was taken, and why. */
#pragma once

#include "base/map.h"
#include "ctf/reader/reader.h"

struct analysis;

/* The span for which a trigger took the snapshot. */
struct save_cause {
    struct activity *span;
    struct traced_thread *thread; /* on which it began */
    int64_t begin, end;           /* if it has not ended, `end` is when the trigger fired */
    bool has_ended;
    bool may_be_restored; /* the report is of the whole trace, with no selection */
    bool was_seen;        /* among the events */
    struct save_cause *next_of_span;
};

struct save_causes {
    VECTOR(struct save_cause *) causes;
    struct map by_span;
    struct map running_until; /* from a process to the latest snapshot that found it running */
};

void save_causes_read(struct analysis *analysis, const struct reader *reader, bool is_whole_trace);
/* The first of a list, or NULL. */
struct save_cause *save_causes_of_span(const struct save_causes *saves,
                                       const struct activity *span);
void save_causes_free(struct save_causes *saves);
