/* The way from a figure to the calls behind it: each activity's slowest, and one of each length. */
#pragma once

#include "analysis/kept_event.h"

struct activity;
struct analysis;
struct slice;
struct traced_thread;

enum {
    SLOWEST_KEPT = 5,
    MOST_EXAMPLES = 1 << 20,
};

/* Enough to find a call again, on a timeline or in a second reading. */
struct instance {
    const struct traced_thread *thread;
    int64_t begin;
    uint64_t duration;
};

struct slow_instance {
    struct instance instance;
    /* Either has a NULL class if it is not known, as for a function with no arguments. */
    struct kept_event begin_event, end_event;
};

/* The slowest first, and of equals the earliest. */
struct slowest {
    size_t count;
    struct slow_instance items[SLOWEST_KEPT];
};

/* The slow half of activity_add_instance(). */
void instances_consider(struct analysis *analysis, struct activity *activity,
                        const struct slice *slice, bool is_first_of_bucket);
/* One that lasted from `least` to `most`, or NULL. The request must have wanted examples. */
const struct instance *instances_example(const struct analysis *analysis,
                                         const struct activity *activity, uint64_t least,
                                         uint64_t most);
void slowest_free(struct slowest *slowest);
