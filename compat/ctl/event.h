/* What the files on rules, contexts and listings share. */
#pragma once

#include "ctl/probe.h"

/* Behind an event's `extended`. */
struct event_extras {
    /* Of a listed rule: its filter, then its exclusions. An empty string ends them. */
    const char *strings;
    struct lttng_userspace_probe_location *location;
};

/* LTTng's type for each kind of rule. */
extern const enum lttng_event_type event_types[RULE_USERSPACE_PROBE + 1];

/* A domain's first channel takes its kind of buffers from the handle, even if it is implied. */
MUST_CHECK struct error *imply_first_channel(struct session_config *config,
                                             const struct lttng_handle *handle, const char *name);
