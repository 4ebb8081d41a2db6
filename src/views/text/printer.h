/* Prints events as pretty.h does, in order, with other threads doing most of the formatting. */
#pragma once

#include "views/text/pretty.h"

/* Is called on the thread that adds events, and gives false if it wants no more text. */
typedef bool printer_sink(void *context, const char *text, size_t size);

struct printer;

struct printer *printer_new(const struct pretty_style *style, printer_sink *sink, void *context);
/* Call printer_drain first, while the events' reader is still open. */
void printer_free(struct printer *printer);
DEFINE_CLEANUP(struct printer *, printer_free)

/* These two give false once the sink has. */
bool printer_add(struct printer *printer, const struct ctf_event *event, const char *function);
/* Hands the sink the text of every event that has been added. */
bool printer_drain(struct printer *printer);
