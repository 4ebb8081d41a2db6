/* Turns a trace's events into the halves that analysis/spans/pairing.h takes. */
#pragma once

#include "analysis/spans/pairing.h"
#include "ctf/reader/reader.h"

/* What the events of one class tell of their span. */
struct span_class {
    struct span_half half;
    const struct field **sources; /* of each of the half's fields */
    struct span_field *fields;
    bool spans_processes; /* its end may be in another process than its beginning */
};

/* `half.role.kind` is SPAN_NONE if the events are not those of a span. */
struct span_class span_class_of(const struct event_class *class);
/* Valid until the next call for this class. */
const struct span_half *span_class_read(struct span_class *class, const struct ctf_event *event,
                                        uint64_t process, uint32_t thread);
bool span_classes_share_fields(const struct span_class *first, const struct span_class *second);
void span_class_free(struct span_class *class);
