/*
 * Learns how traced programs end. The library handles no signal, so this is done from outside,
 * with a process descriptor for each program.
 */
#pragma once

#include "session/engine/engine.h"

struct death {
    pid_t pid;
    char name[16]; /* empty if it was gone before it could be watched */
    bool is_known;
    int status; /* as from wait(2) */
};

struct deathwatch;

/* Starts with the programs that are running. */
MUST_CHECK struct error *deathwatch_open(struct engine *engine, struct deathwatch **watch);
void deathwatch_close(struct deathwatch *watch);
/* Readable when a program has ended. The engine's queue alarm tells when one may have started. */
int deathwatch_descriptor(const struct deathwatch *watch);
bool deathwatch_next(struct deathwatch *watch, struct death *death);
