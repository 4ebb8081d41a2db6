/* A copy of an event that outlasts the next one, such as a span's beginning until its end. */
#pragma once

#include "ctf/reader/reader.h"

/* A zeroed one is empty. Its class and stream are the reader's, so it is of no use after that. */
struct kept_event {
    struct ctf_event event;
    size_t capacity; /* in bytes, of the one block that holds the values and what they point at */
};

/* Replaces what it held, in the same memory if that is large enough. Gives the copy. */
const struct ctf_event *kept_event_set(struct kept_event *kept, const struct ctf_event *event);
void kept_event_free(struct kept_event *kept);
