/* Session files, in LTTng's format. */
#pragma once

#include "base/buffer.h"
#include "session/trigger/definition.h"

#define SAVED_MAX_FILE_SIZE (16u << 20)

struct saved_session {
    struct session_config *config;
    bool started;
    /* A file's triggers are with its first session. */
    trigger_vector triggers;
    bool continues_file;
};
typedef VECTOR(struct saved_session) saved_vector;

/* The JSON in which sillage-read-sessions hands a saved_vector over. */
extern const struct shape saved_vector_shape;

void saved_vector_free(saved_vector *sessions);
#define AUTO_SAVED __attribute__((cleanup(saved_vector_free)))

MUST_CHECK struct error *saved_write(const struct saved_session *session, struct buffer *out);
/* Appends the file's sessions. They are yet to be checked against the limits. Needs libxml2. */
MUST_CHECK struct error *saved_read(const char *bytes, size_t size, saved_vector *sessions);
