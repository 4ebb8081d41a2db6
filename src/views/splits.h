/* The totals of spans, calls and events for each value of one field, for `report --by`. */
#pragma once

#include "analysis/analysis.h"

enum {
    MOST_SPLITS = 100000
};

struct split {
    const struct activity *whole;
    char *value;           /* NULL for those that lack the field */
    struct activity share; /* with the whole's name and source */
};

struct splits {
    const char *field;
    struct observer observer;
    const struct analysis *analysis;
    const struct field **fields; /* for each class, or NULL */
    VECTOR(struct split *) all;
    struct map by_key;
    bool overflowed;
};

/* Becomes the observer of an analysis that is open and has none. Refuses an unknown field. */
MUST_CHECK struct error *splits_start(struct splits *splits, const char *field,
                                      struct analysis *analysis);
/* Adds what the analysis counted and never showed, such as a system call with no end. */
void splits_finish(struct splits *splits);
/* Whether anything of that kind had the field. */
bool splits_divide(const struct splits *splits, enum activity_kind kind);
void splits_free(struct splits *splits);
