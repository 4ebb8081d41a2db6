/* What a snapshot's metadata says of when and why it was taken: see docs/reports.md. */
#pragma once

#include "session/engine/engine.h"

/* Entries for the metadata's `env`, to be freed. */
char *snapshot_moment(const struct session *session, const struct snapshot_cause *cause);
