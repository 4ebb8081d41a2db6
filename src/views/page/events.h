/* An event as the page shows it. Its class's shape has the names, and it has only the values. */
#pragma once

#include "views/page/texts.h"

json_object *describe_shape(const struct class_info *info, const struct event_class *class);
/* Appends null for NULL, or if there was no room for its shape. */
void page_append_event(struct page_texts *texts, struct buffer *out,
                       const struct traced_thread *thread, const struct ctf_event *event);
/* Its fields as `name = value`, for a search by words. */
void append_searched_fields(struct buffer *out, const struct ctf_event *event);

/*
 * The function that an event enters or leaves, or that allocates or locks; or NULL. For before the
 * event has had its effect.
 */
const struct activity *function_of_event(struct analysis *analysis,
                                         const struct traced_thread *thread,
                                         const struct ctf_event *event);
/* The same for the two halves of an asynchronous span and for its flows, or 0 for other events. */
uint64_t link_of_event(const struct analysis *analysis, const struct ctf_event *event);
