/* The recorded command, which should not be able to tell that it has a recorder for a parent. */
#pragma once

#include "error/error.h"

#include <signal.h>
#include <stdbool.h>

struct child {
    pid_t pid;
    int signals; /* a descriptor that is readable when child_check() has work */
    sigset_t inherited_mask;
    struct sigaction inherited_child_action;
    bool has_ended;
    int status;           /* as from wait(2) */
    bool has_descendants; /* that are still running */
    bool user_gave_up;    /* a signal that asks for an end has come */
};

/* Holds signals back from now on, so that none can cut the trace short. */
MUST_CHECK struct error *child_prepare(struct child *child);
/* The error's `number` is exec's, and its `code` the exit status that a shell would give. */
MUST_CHECK struct error *child_start(struct child *child, char **command);
/* Passes signals on, and collects whoever has ended. */
void child_check(struct child *child);
/* Gives the command's exit status, or dies of the signal that it died of. */
int child_pass_on_status(const struct child *child);
