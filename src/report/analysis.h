/*
 * One pass over a trace that adds up where its time went. Memory depends on how many different
 * things the trace tells of, each up to a limit, and never on its length.
 */
#pragma once

#include "report/horizon.h"
#include "report/report.h"
#include "report/tree.h"

enum {
    MOST_THREADS = 100000,
    MOST_STACK_DEPTH = 1 << 18,
    MOST_CPUS = 8192,
    THREAD_NAME_SIZE = 17,
};

/* A row of a timeline. The first two are also the stacks of a thread. */
enum track {
    TRACK_FUNCTIONS = FUNCTION_ROOT,
    TRACK_SPANS = SPAN_ROOT,
    TRACK_SYSCALLS,
    TRACK_STATE,
    TRACK_EVENTS,
    TRACK_CPU,
};

struct frame {
    struct activity *activity;
    uint64_t address, call_site; /* of a function */
    int64_t begin;
    uint32_t node, depth;
    bool is_outermost; /* of its activity, so its duration adds to the total */
};

struct stack {
    VECTOR(struct frame) frames;
    int64_t charged_until;
};

enum thread_state {
    STATE_UNKNOWN,
    STATE_RUNNING,
    STATE_PREEMPTED,
    STATE_BLOCKED,
    STATE_WOKEN,
};

struct thread {
    uint32_t tid; /* 0 stands for all threads where events do not name theirs */
    uint32_t pid; /* the same as `tid` until an event tells */
    bool knows_pid;
    bool has_own_events; /* as against being only mentioned by the scheduler's */
    int64_t last_seen;
    struct stack stacks[ROOT_COUNT];
    char name[THREAD_NAME_SIZE];

    struct activity *syscall;
    int64_t syscall_begin;

    enum thread_state state;
    int64_t state_since;
    uint64_t on_cpu, blocked, runnable, switches;
    struct histogram wake_ups;
};

struct cpu {
    struct thread *thread; /* NULL if unknown */
    int64_t since;
};

/* The time for which a span or a function was off the CPU for one reason. */
struct stall {
    const struct activity *activity, *reason;
    uint64_t count, total, longest;
};

struct analysis;
struct meaning;
typedef void event_handler(struct analysis *analysis, struct thread *thread,
                           const struct meaning *meaning, const struct event *event);

enum {
    MOST_MEANINGFUL_FIELDS = 5
};

/* What the events of one class tell. A field that the class lacks is NULL. */
struct meaning {
    event_handler *handle; /* or NULL */
    const struct field *fields[MOST_MEANINGFUL_FIELDS];
    const struct field *tid, *pid, *cpu, *ip, *thread_name;
    struct activity *event;   /* shared by the classes of one name */
    struct activity *subject; /* the span or the system call */
    const struct field *counter;
    bool is_kernel;
    bool opens_subject;
    bool becomes_slice;           /* it is the beginning or the end of one */
    const struct field *function; /* its address */
    bool is_bookkeeping;          /* it is understood, so a timeline needs no mark for it */
    uint64_t count;
};

struct slice {
    enum track track;
    const struct thread *thread;
    uint32_t level; /* the depth in a stack, or the number of the CPU */
    const struct activity *activity;
    int64_t begin, end;
};

/* For those who want more than totals. The slices of one row come in order of time. */
struct observer {
    void *context;
    void (*on_event)(void *context, const struct thread *thread, const struct meaning *meaning,
                     const struct event *event); /* before the event has had its effect */
    void (*on_slice)(void *context, const struct slice *slice);
    void (*on_loss)(void *context, int64_t begin, int64_t end);
};

struct gap {
    int64_t end;
    bool is_kernel;
};

struct analysis {
    const struct observer *observer; /* or NULL */
    int64_t begin, now;              /* the times of the first event and of the latest */
    uint64_t event_count;

    uint64_t lost_events, lost_packets, losses;
    VECTOR(struct gap) gaps; /* whose end is still to come */
    int64_t next_gap_end;
    struct horizons horizons;
    uint64_t events_before_horizon;
    VECTOR(struct error *) warnings;

    VECTOR(struct thread *) threads;
    struct map threads_by_tid;
    uint64_t events_past_thread_limit;
    bool has_own_events; /* in any thread */

    struct tree tree;
    uint64_t unfinished_calls, unstarted_calls;
    bool lacks_thread_ids;

    struct heap_usage *heap;
    struct lock_usage *locks;

    VECTOR(struct cpu) cpus;
    VECTOR(struct stall) stalls;
    struct map stalls_by_pair;

    struct activities activities;
};

/* `*analysis` is set before the observer is called. */
MUST_CHECK struct error *analysis_run(const struct report_request *request,
                                      const struct observer *observer, struct analysis **analysis);
void analysis_free(struct analysis *analysis);
DEFINE_CLEANUP(struct analysis *, analysis_free)

static inline uint64_t analysis_duration(const struct analysis *analysis)
{
    return (uint64_t)analysis->now - analysis->begin;
}

/* What a reader of the totals must know first: loss, missing symbols, limits that were reached. */
void analysis_caveats(const struct analysis *analysis, string_vector *caveats);

/* "NAME TID", to be freed. */
char *thread_label(const struct analysis *analysis, const struct thread *thread);
/* False for a thread that the trace may know only because it shared a CPU with a traced one. */
bool thread_was_followed(const struct analysis *analysis, const struct thread *thread);
