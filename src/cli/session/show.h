/* Sessions and programs as `list` prints them for people, in LTTng's layout. */
#pragma once

#include "cli/session/describe.h"

void show_sessions(const struct reply *reply);
void show_session(const struct reply *reply, const struct listing *listing);
void show_programs(const struct reply *reply, bool with_fields);
void show_kernel_events(const struct reply *reply, bool syscalls);
