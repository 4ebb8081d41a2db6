/*
 * What makes a session's files start afresh: rotation and clearing. The first chunk lies at the
 * store's root and each later one in a folder of its own, as in LTTng. The new epoch is saved
 * before the old files are touched, so a killed daemon's successor can finish the job.
 */
#pragma once

#include "session/engine/session.h"

void chunk_point_output(struct session *session);
/* Finishes moving or removing the previous chunk, if that is still to do. */
MUST_CHECK struct error *chunk_retire(struct session *session);
/* Archives the present chunk and begins the next. Gives the archive's path. */
MUST_CHECK struct error *chunk_archive(struct session *session, char **path);
/* Whether a rotation or a live flush is due. The second makes them. */
bool session_is_due(const struct session *session);
void session_keep_time(struct session *session);

MUST_CHECK struct error *session_clear(struct session *session);
/* Gives the archived chunk's number and its path, to be freed. */
MUST_CHECK struct error *session_rotate(struct session *session, uint64_t *id, char **chunk);
MUST_CHECK struct error *session_regenerate_metadata(struct session *session);
