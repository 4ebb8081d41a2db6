/* Tells a recording's programs what to patch: the recorder's side of sources/patch/protocol.h. */
#pragma once

#include "base/vector.h"
#include "sources/choice/choice.h"

struct patch_server;

/* Also tells this process's children where it is. The choice, or NULL, must stay alive. */
MUST_CHECK struct error *patch_server_open(struct function_choice *choice,
                                           struct patch_server **server);
/* Once the command is forked. Begins to answer, on threads of its own. */
MUST_CHECK struct error *patch_server_start(struct patch_server *server);
/* Accepts NULL. */
void patch_server_close(struct patch_server *server);

/* The value of PATCH_SERVER_VARIABLE. */
const char *patch_server_address(const struct patch_server *server);
/* Makes an answer ahead, so that a running process need not wait. `path` is the process's own. */
void patch_server_prepare(struct patch_server *server, const char *path, int file, bool is_main,
                          bool is_own_users);

/* As patch_answers_list_traced(). False if that is not known, as with NULL. */
bool patch_server_list_traced(struct patch_server *server, string_vector *paths);
/* Stops answering, and does as patch_answers_summarize(). Accepts NULL. */
void patch_server_summarize(struct patch_server *server, struct buffer *text);
/* In a copy of a recorder that has been killed, so that no program waits for it. Accepts NULL. */
void patch_server_abandon(struct patch_server *server);
