/* Triggers as the machine interface and session files have them. */
#pragma once

#include "base/element.h"
#include "session/trigger/definition.h"

#define LOOKUP_METHOD "userspace_probe_location_lookup_method"

/* By kind, and ending with NULL. */
extern const char *const condition_elements[];
extern const char *const action_elements[];

enum trigger_purpose {
    TRIGGER_TO_ECHO,
    TRIGGER_TO_LIST, /* with its counts */
    TRIGGER_TO_SAVE, /* whole, also where LTTng has no such thing, but with no owner */
};

void describe_trigger(struct element *parent, const struct trigger *trigger,
                      enum trigger_purpose purpose);
/* With commas between them. To be freed. */
char *signal_list(uint64_t signals);
