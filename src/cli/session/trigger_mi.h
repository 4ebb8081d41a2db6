/* Triggers as the machine interface has them. */
#pragma once

#include "base/element.h"
#include "session/trigger/definition.h"

void describe_trigger(struct element *parent, const struct trigger *trigger, bool with_counts);
/* With commas between them. To be freed. */
char *signal_list(uint64_t signals);
