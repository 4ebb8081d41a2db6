/* LTTng's capture descriptors: NAME, $ctx.NAME or $app.PROVIDER:NAME, perhaps with an [INDEX]. */
#pragma once

#include "session/engine/event_queue.h"
#include "session/trigger/definition.h"

struct capture {
    enum {
        CAPTURE_FIELD,
        CAPTURE_CONTEXT,
        CAPTURE_APPLICATION,
    } source;
    char *name;
    bool has_index;
    uint64_t index;
};

MUST_CHECK struct error *capture_parse(const char *text, struct capture *capture);
void capture_clear(struct capture *capture);
#define AUTO_CAPTURE __attribute__((cleanup(capture_clear)))

/* Of one number, not extended by its sign. */
uint64_t queued_bits(const struct sillage_field *field, const char *bytes);

/* Adds the value under `label`. `contexts` names those of the event's channel. */
void capture_take(const struct capture *capture, const char *label, const string_vector *contexts,
                  const struct queued_event *event, value_vector *values);
