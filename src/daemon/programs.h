/* Adds a running program and its events to a reply, as `list` shows them. */
#pragma once

#include "daemon/protocol/messages.h"

/* Describes the running programs and their events, for `list --userspace`. */
program_visitor list_program;
