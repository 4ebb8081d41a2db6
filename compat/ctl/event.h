/* What the files on rules, contexts and listings share. */
#pragma once

#include "ctl/library.h"

/* LTTng's type for each kind of rule. */
extern const enum lttng_event_type event_types[RULE_USERSPACE_PROBE + 1];

/* A domain's first channel takes its kind of buffers from the handle, even if it is implied. */
MUST_CHECK struct error *imply_first_channel(struct session_config *config,
                                             const struct lttng_handle *handle, const char *name);
