/*
 * The recorded process: a command, which should not be able to tell that it has a recorder for a
 * parent, or a process that was running already.
 */
#pragma once

#include "base/error.h"

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

struct child {
    pid_t pid;
    int start_gate;  /* a socket on which it waits between child_fork() and child_release() */
    int signals;     /* a descriptor that is readable when child_check() has work */
    bool is_adopted; /* it was running already, so it gets no signal and gives no status */
    int end_notice;  /* if adopted, a descriptor that is readable once it has ended */
    sigset_t inherited_mask;
    struct sigaction inherited_child_action;
    int exec_status; /* what a shell would exit with if the command cannot be run, or 0 */
    bool has_ended;
    uint64_t ended_at;    /* by the monotonic clock */
    int status;           /* as from wait(2) */
    bool has_descendants; /* that are still running */
    bool user_gave_up;    /* a signal that asks for an end has come */
};

/* Holds signals back from now on, so that none can cut the trace short. */
MUST_CHECK struct error *child_prepare(struct child *child);
/* The process runs nothing until it is released, and ends with this one if it never is. */
MUST_CHECK struct error *child_fork(struct child *child, char **command);
MUST_CHECK struct error *child_release(struct child *child, const char *program);
/* In place of those two. */
MUST_CHECK struct error *child_adopt(struct child *child, pid_t pid);
/* Passes signals on, and collects whoever has ended. */
void child_check(struct child *child);
/* Goes on with that until the command has ended. */
void child_await(struct child *child);
/* Gives the command's exit status, or dies of the signal that it died of. */
int child_pass_on_status(const struct child *child);
