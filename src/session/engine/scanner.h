/*
 * Goes after the programs that cannot come to the engine: it enters their containers, and clears
 * their seccomp filters. Each one that it cannot reach is named in the active sessions. It is at
 * work only while the engine has rules for programs.
 */
#pragma once

#include "session/discovery/arrivals.h"
#include "session/discovery/survey.h"

struct engine;

struct scanner {
    struct survey survey;
    bool is_on;
    int notifier; /* inotify, or -1 */
    struct arrival_pipe arrivals;
    char *verdict_file;
    uint64_t last_round, next_round; /* the second is 0 while it makes none by itself */
    uint64_t last_find;              /* of a process in a container or under a filter */
};

void scanner_open(struct engine *engine, const struct home *home);
void scanner_close(struct engine *engine);

/* Before programs can learn of new rules, and after all that the engine knows of have been told. */
void scanner_prepare(struct engine *engine, bool has_rules);
void scanner_follow_up(struct engine *engine, bool had_rules);

/* Makes a round if one is due, or a program waits. Leaves containers that it has no use for. */
void scanner_dispatch(struct engine *engine);
/* For a report or a listing. It enters containers even while the engine has no rules. */
void scanner_look(struct engine *engine);

/* Tells those of the listed processes that are in the recording to wait for it no more. */
void scanner_end_recording(const struct engine *engine, void (*list)(pid_vector *));

/* Has the successor of a killed daemon say that containers may have come and gone meanwhile. */
void scanner_note_container_in_use(const struct engine *engine);
void scanner_resume(struct engine *engine);
