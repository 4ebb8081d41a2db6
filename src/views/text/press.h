/* Prints events as pretty.h does, in order, with other threads doing most of the formatting. */
#pragma once

#include "views/text/pretty.h"

/* Is called on the thread that adds events, and gives false if it wants no more text. */
typedef bool press_sink(void *context, const char *text, size_t size);

struct press;

struct press *press_new(const struct pretty_style *style, press_sink *sink, void *context);
/* Call press_drain first, while the events' reader is still open. */
void press_free(struct press *press);
DEFINE_CLEANUP(struct press *, press_free)

/* These two give false once the sink has. */
bool press_add(struct press *press, const struct ctf_event *event);
/* Hands the sink the text of every event that has been added. */
bool press_drain(struct press *press);
