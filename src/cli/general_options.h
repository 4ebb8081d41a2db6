/* The options that come before a command's name. */
#pragma once

#include "cli/command.h"

enum {
    EXIT_UNDEFINED = 2 /* no such command; for LTTng's commands, no such option either */
};

extern const struct command_option general_options[];
extern const struct command version_command;

struct general {
    enum {
        FORMAT_TEXT,
        FORMAT_XML,
        FORMAT_JSON
    } format;
    bool quiet;
    bool verbose;
    bool as_lttng; /* the program was run under one of LTTng's names */
    bool no_daemon_start;
    const char *daemon_path; /* or NULL */
    const char *relay_path;  /* or NULL */
    const char *group;       /* or NULL */
};

extern struct general general;

MUST_CHECK struct error *general_apply(const struct arguments *arguments);
