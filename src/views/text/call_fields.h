/* The fields of a call, which come from the events at its two ends. */
#pragma once

#include "analysis/analysis.h"

struct call_field {
    const struct field *field;
    const struct value *value;
    bool is_changed; /* it is the end's, and the beginning has another value: call it NAME_end */
};

/* Start from {slice}. */
struct call_field_walk {
    const struct slice *slice;
    size_t next;
};

/* Gives the beginning's fields, and then those that the end adds. False after the last. */
bool call_fields_next(struct call_field_walk *walk, struct call_field *next);
/* False for one that only tells the tracer which end is whose, or a sequence's length. */
bool is_call_field(const struct field *field);
/* "function", "span" or "syscall"; NULL if the slice is no call. */
const char *call_kind(const struct slice *slice);
/* Why its times are not those of a whole call, or NULL. */
const char *call_remark(const struct slice *slice);
/* The name of the thread's process, or of the thread; "" if it is not known. */
const char *process_name_of(const struct analysis *analysis, const struct traced_thread *thread);
const char *thread_name_of(const struct analysis *analysis, const struct traced_thread *thread);
