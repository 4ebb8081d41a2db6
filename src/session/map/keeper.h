/*
 * A map channel's counters are in the buffers of a session that no listing shows, its keeper. So
 * they are made, found, and adopted by a new daemon as any buffer is. A keeper has no output and
 * is never stopped; its rules are published only while the session that it counts for is active.
 */
#pragma once

#include "session/engine/engine.h"
#include "session/map/reading.h"

/* A keeper's channels. */
enum {
    KEEPER_PROGRAMS,
    KEEPER_SHARED, /* which is never published, and which the daemon writes */
};

extern const struct session_kind keeper_kind;

/* NULL if it has none yet. */
struct session *keeper_of(const struct session *session, const struct map_config *map);
/* Makes one, or gives it these rules in place of those that it has. */
MUST_CHECK struct error *keeper_set_rules(struct session *session, const struct map_config *map,
                                          const struct channel_config *rules);
/* Destroys those whose session has gone. */
void keepers_remove_orphans(struct engine *engine);

/* Adds one to a shared counter. */
void keeper_count(struct session *keeper, const char *text);
/* Of each of a session's maps. Keys stay. */
void keepers_clear(const struct session *session);
/* In read.c. */
void keeper_read(struct session *keeper, struct map_reading *reading);

struct map_table keeper_table(const struct channel_buffer *buffer);
