/* The names of processes and threads, which `record` keeps beside a trace's metadata. */
#pragma once

#include "base/map.h"
#include "ctf/reader/reader.h"

/* docs/reports.md specifies the file. Other readers pass over it, since it is hidden. */
#define THREAD_NAMES_FILE ".threads"
#define THREAD_NAMES_HEADER "sillage-threads 1"

/* One use of an id, from a thread's start or an exec to the next. */
struct thread_life {
    uint64_t run;
    uint32_t pid_namespace, pid, tid;
    int64_t start;
    int64_t until; /* when the id may pass to another life */
    char name[17]; /* the last that it had */
};

struct thread_names {
    VECTOR(struct thread_life) lives; /* by run, id and start */
    VECTOR(uint64_t) runs;            /* of each trace */
    struct map ends;                  /* from a run to when its recording ended */
    struct map killed;  /* from a run plus its command's id to when a signal ended that */
    struct map foreign; /* the PID namespaces that are not the tracer's */
};

/* A trace without the file has no names, and a damaged one has those before the damage. */
void thread_names_read(const struct reader *reader, struct thread_names *names);
void thread_names_free(struct thread_names *names);

/* That of the thread that has this id at the time of the event, or NULL. */
const struct thread_life *thread_names_find(const struct thread_names *names,
                                            const struct ctf_event *event, uint32_t tid);
/* The life of the process's first thread, whose name is the process's, or NULL. */
const struct thread_life *thread_names_process(const struct thread_names *names,
                                               const struct thread_life *life, int64_t time);
