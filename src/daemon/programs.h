#pragma once

#include "daemon/protocol/messages.h"

/* Describes the running programs and their events, for `list --userspace`. */
void list_programs(struct engine *engine, struct reply *reply);
