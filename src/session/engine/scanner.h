/*
 * Scans /proc in rounds, while there are rules, for programs that cannot come to the engine. It
 * enters their containers, and tells them whether their seccomp filters allow tracing. Each one
 * that it cannot reach is named in the active sessions.
 */
#pragma once

#include "session/discovery/arrivals.h"
#include "session/discovery/survey.h"

struct engine;

struct scanner {
    struct survey survey;
    bool is_on;
    bool has_made_round, has_been_called; /* at its FIFO, since that was made */
    int notifier;                         /* inotify, or -1 */
    struct arrival_pipe arrivals;
    char *verdict_file;
    uint64_t last_round, next_round; /* the second is 0 while it makes none by itself */
    uint64_t last_find;              /* of a process in a container or under a filter */
};

void scanner_open(struct engine *engine, const struct home *home);
void scanner_close(struct engine *engine);

/* Publishes the rules, and then goes after the programs that this does not reach. */
MUST_CHECK struct error *engine_publish(struct engine *engine);
/* Makes a round if one is due, or a program waits. Leaves containers that it has no use for. */
void scanner_dispatch(struct engine *engine);
/* For a report or a listing. It enters containers even while the engine has no rules. */
void scanner_look(struct engine *engine);

/* Tells those of the listed processes that are in the recording to wait for it no more. */
void scanner_end_recording(const struct engine *engine, void (*list)(pid_vector *));

/* After a killed daemon that traced containers, says that some may have come and gone unseen. */
void scanner_resume(struct engine *engine);
