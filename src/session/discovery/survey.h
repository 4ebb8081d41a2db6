/*
 * Looks through /proc for the processes that can't find a tracer by themselves: those in another
 * IPC namespace, and those that await a verdict on their seccomp filters. It only reads.
 */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "session/discovery/procfs.h"
#include "shared/home.h"

enum survey_scope {
    SURVEY_DESCENDANTS,   /* and among them, also those that have lost the recording's token */
    SURVEY_RUN_DIRECTORY, /* those whose daemon would be in the same run directory */
    SURVEY_MACHINE,
};

struct survey {
    enum survey_scope scope;
    struct home home;
    uint64_t recording;    /* the token that descendants should have */
    pid_t adopted;         /* a process that is looked at in place of descendants, or 0 */
    struct map known;      /* from a process id to what the last round saw of it */
    struct map namespaces; /* the other IPC namespaces that the last round saw */
    uint64_t news_at;      /* when a round last saw a new process or program */
};

struct sighting {
    pid_t pid;
    uint32_t container; /* its IPC namespace, or 0 if that is the caller's */
    struct probe_mappings probe;
    bool is_filtered;
    bool sees_run_directory;
    bool is_other_users; /* a descendant of which nothing more can be seen */
    bool is_repeated;    /* the last visit gave false */
};

/* Root's daemon has the whole machine, unless it is in a container that only sees the machine. */
enum survey_scope survey_scope_of_daemon(const struct home *home);

/*
 * A process for which `visit` gives true is passed over until it maps or unmaps something. Reading
 * its maps holds a process up, so one that has run for long is passed over for a while even then,
 * unless the round is thorough.
 */
void survey_run(struct survey *survey, bool is_thorough,
                bool (*visit)(const struct sighting *, void *), void *data);
void survey_forget(struct survey *survey);

MUST_CHECK struct error *explain_closed_container(pid_t pid, int number);
/* The first running program that a daemon of the caller's could not reach, and why; or NULL. */
MUST_CHECK struct error *survey_foresee(unsigned *unreachable);
