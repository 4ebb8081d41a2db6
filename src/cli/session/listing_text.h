/* Sessions and programs as `list` prints them for people, in LTTng's layout. */
#pragma once

#include "cli/session/listing_mi.h"

void show_sessions(const struct reply *reply, const struct listing *listing);
void show_session(const struct reply *reply, const struct listing *listing);
void show_programs(const struct reply *reply, bool with_fields);
void show_kernel_events(const struct reply *reply, bool syscalls);
/* The counts and problems of a session that has ended. The counts also go into `session`. */
void tell_outcome(struct element *session, const struct session_report *report, bool just_stopped);
