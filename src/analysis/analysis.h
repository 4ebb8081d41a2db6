/*
 * One pass over a trace that adds up where its time went. Memory depends on how many different
 * things the trace tells of, each up to a limit, and never on its length.
 */
#pragma once

#include "analysis/instances.h"
#include "analysis/spans/save_cause.h"
#include "analysis/spans/span_class.h"
#include "analysis/symbols/thread_names.h"
#include "analysis/tree.h"

enum {
    MOST_THREADS = 100000,
    MOST_STACK_DEPTH = 1 << 18,
    MOST_CPUS = 8192,
    MOST_LISTED_OPEN = 100000,
    MOST_HANDLER_FIELDS = 5,
    THREAD_NAME_SIZE = 17,
};

/* A row of a timeline. */
enum track {
    TRACK_FUNCTIONS = FUNCTION_ROOT,
    TRACK_SPANS = SPAN_ROOT,
    TRACK_SYSCALLS,
    TRACK_STATE,
    TRACK_EVENTS,
    TRACK_CPU,
};

/* What is known of the beginning of a call or a span. */
enum beginning {
    BEGINNING_KNOWN,
    BEGINNING_BEFORE_RANGE, /* so it counts from the start of the range */
    BEGINNING_DOUBTFUL,     /* its end may have been in a buffer that has been overwritten since */
};

/* A call or a span that had no end when the trace ended. */
struct still_open {
    const struct traced_thread *thread;
    const struct activity *activity;
    const char *kind;
    enum beginning beginning;
    uint64_t duration;
    int64_t begin;
};

enum thread_state {
    STATE_UNKNOWN,
    STATE_RUNNING,
    STATE_PREEMPTED,
    STATE_BLOCKED,
    STATE_WOKEN,
};

struct traced_thread {
    /* These two are unique among all traces: see analysis/symbols/task_ids.h. */
    uint32_t tid;              /* 0 stands for all threads where events do not name theirs */
    uint32_t pid;              /* the same as `tid` until an event tells */
    uint32_t own_tid, own_pid; /* as its events have them */
    uint64_t origin;           /* where those are valid */
    bool knows_pid;
    bool has_own_events; /* as against being only mentioned by the scheduler's */
    int64_t first_seen, last_seen;
    uint64_t event_count; /* of those that are selected */
    uint64_t waited;      /* so far, for room in the tracer's buffers */
    char name[THREAD_NAME_SIZE];
    const struct thread_life *life; /* or NULL */
    bool has_looked_for_life;

    struct call_stack *calls; /* the one that it runs on; never NULL */
    uint32_t own_depth;       /* of its own stack, while it runs a fiber */
    struct span_frame *latest_span;
    int64_t spans_charged_until; /* less `waited` */
    uint64_t span_levels;        /* a bit for each row of a timeline that an open span takes */

    struct activity *syscall;
    int64_t syscall_begin;
    struct kept_event syscall_entry;

    enum thread_state state;
    int64_t state_since;
    uint64_t on_cpu, blocked, runnable, switches;
    struct histogram wake_ups;
};

struct cpu {
    struct traced_thread *thread; /* NULL if unknown */
    int64_t since;
};

/* The time for which a span or a function was off the CPU for one reason. */
struct stall {
    const struct activity *activity, *reason;
    uint64_t count, total, longest;
};

struct analysis;
struct class_info;
typedef void event_handler(struct analysis *analysis, struct traced_thread *thread,
                           const struct class_info *info, const struct ctf_event *event);

/* What the events of one class tell. A field that the class lacks is NULL. */
struct class_info {
    const struct call_run_layout *run_layout; /* or NULL: see analysis/call_runs.h */
    event_handler *handle;                    /* or NULL */
    const struct field *fields[MOST_HANDLER_FIELDS];
    const void *detail; /* for the handler */
    const struct field *tid, *pid, *cpu, *ip, *stack, *thread_name;
    struct task_origin origin;
    struct span_class span;
    struct class_info *next_meaning; /* of a class that is a half of the user's pairs */
    bool may_overlap;                /* it begins a span whose fields tell it from its namesakes */
    bool follows_calls;       /* it is handled even if it is not selected, or is before the range */
    struct activity *event;   /* shared by the classes of one name */
    struct activity *subject; /* the span or the system call */
    const struct field *counter;
    bool is_kernel;
    bool is_sampled; /* the sampler wrote it, so it says nothing of the thread's own events */
    bool opens_subject;
    bool becomes_slice;           /* it is the beginning or the end of one */
    const struct field *function; /* its address */
    bool is_bookkeeping;          /* it is understood, so a timeline needs no mark for it */
    uint64_t count;
};

struct slice {
    enum track track;
    const struct traced_thread *thread;
    uint32_t level; /* the depth in a stack, or the number of the CPU */
    const struct activity *activity;
    int64_t begin, end;

    /* The rest is set for calls: functions, spans and system calls. */
    uint64_t id; /* from 1, and the same in each reading of the same request */
    /*
     * The function that called a function, the span around a span, and whichever is innermost
     * around a system call; or 0. Its slice comes later, if it is selected.
     */
    uint64_t parent_id;
    /* Both leave out waits for the tracer, and `self` the children of its own track. */
    uint64_t duration, self;
    /* Either may be NULL. A function has a `begin_event` only if that has its arguments. */
    const struct ctf_event *begin_event, *end_event;
    bool is_whole;     /* it was seen from end to end, so it counts in percentiles */
    bool is_recursive; /* its time is in that of a caller of its name */
    /* A fiber's call has a slice for each stretch in which it ran. Only the last has figures. */
    bool is_continued;
    bool is_apart; /* it does not nest among its thread's other slices */
    bool is_ambiguous, is_unfinished;
    bool is_restored; /* from what a trigger noted, and not from events */
};

struct heap_block;
struct process_heap;
struct stack_sample;

struct flow;
struct lock_stretch;

/* For those who want more than totals. The slices of one row come in order of time. */
struct observer {
    void *context;
    void (*on_event)(void *context, const struct traced_thread *thread,
                     const struct class_info *info,
                     const struct ctf_event *event); /* before the event has had its effect */
    void (*on_slice)(void *context, const struct slice *slice);
    void (*on_loss)(void *context, int64_t begin, int64_t end);
    /* These may be NULL. */
    void (*on_lone_end)(void *context, const struct traced_thread *thread,
                        const struct class_info *info, const struct ctf_event *event);
    void (*on_sample)(void *context, const struct stack_sample *sample);
    void (*on_block)(void *context, const struct heap_block *block);
    void (*on_heap)(void *context, const struct process_heap *heap, int64_t time); /* changed */
    void (*on_flow)(void *context, const struct flow *flow);
    /* Each is told as it ends. A wait counts only if another thread was in the way. */
    void (*on_lock_wait)(void *context, const struct lock_stretch *wait);
    void (*on_lock_hold)(void *context, const struct lock_stretch *hold);
    /*
     * For one that wants no more of a function's call than this, and quickly. It takes the place of
     * on_slice for whole calls on a thread's own stack, and on_event is not told of calls' events.
     */
    void (*on_call)(void *context, const struct traced_thread *thread, uint32_t level,
                    const struct activity *function, int64_t begin, int64_t end);
};

struct gap {
    int64_t begin, end;
    bool is_kernel, is_in_range, is_sampled;
};

struct analysis {
    const struct observer *observer; /* or NULL */
    struct reader *reader;           /* which stays open, so that kept events have their classes */
    struct class_info *infos;        /* for each of its classes */
    VECTOR(struct class_info *) second_infos; /* for classes that have more than one meaning */
    struct trace_extent *extents;             /* for each of its traces */
    const struct ctf_event *next_event;       /* that the reader has given; NULL at the end */
    struct event_choice *choice;              /* or NULL */
    int64_t begin, now;                       /* the times of the first event and of the latest */
    /* What a timeline covers, which for a snapshot may be more than its events do. */
    int64_t start, end;
    uint64_t between_runs;
    uint64_t event_count;

    int64_t range_begin, range_end;
    bool has_begun; /* `begin` and `start` are set */
    bool selects;   /* the request chooses among the events */
    /* Of the event at hand. */
    bool is_selected, is_before_range;
    enum beginning beginning;
    uint64_t latest_wait;
    bool is_past_range; /* the trace goes on after the range, which has been read */

    uint64_t lost_events, lost_packets, losses;
    VECTOR(struct gap) gaps; /* whose end is still to come */
    int64_t next_gap_end;
    struct map whole_since; /* by channel: see on_late_start() */
    int64_t all_whole_since;
    uint64_t events_before_all_cpus;
    VECTOR(struct error *) warnings;

    VECTOR(struct traced_thread *) threads;
    struct map threads_by_tid;
    struct thread_names names;
    uint64_t events_past_thread_limit;
    bool has_own_events; /* in any thread */

    uint64_t latest_id; /* of a call */
    bool wants_examples;
    VECTOR(struct instance) examples;
    struct map examples_by_bucket;

    struct tree tree;
    struct call_runs *call_runs; /* or NULL */
    struct span_pairing pairing;
    bool has_flows;
    struct map served_spans;                 /* see spans/flows.c */
    VECTOR(struct span_frame *) spare_spans; /* to use again, which is quicker than malloc() */
    struct map fibers;                       /* that no thread is running, by process and number */
    uint64_t unfinished_calls, unstarted_calls, calls_cut_to_range;
    uint64_t tracer_waits, tracer_wait_time;
    struct save_causes saves;
    uint64_t restored_causes;
    VECTOR(struct still_open) open;
    struct map latest_threads; /* at the end, of each process the thread that was seen last */
    bool lacks_thread_ids;

    struct heap_usage *heap;
    struct lock_usage *locks;
    struct sample_profile *sampling;
    struct ros2_system *ros2; /* or NULL */

    VECTOR(struct cpu) cpus;
    VECTOR(struct stall) stalls;
    struct map stalls_by_pair;

    struct activities activities;
};

/* Two events that make a span. */
struct event_pair {
    char *begin, *end;
    char *field; /* that has the same value in both, or NULL */
    char *name;  /* of the span */
};

typedef VECTOR(struct event_pair) event_pairs;

struct analysis_request {
    const string_vector *paths;
    struct reader_options reading; /* its range */
    /* If set, chooses events. A span is kept if either half is chosen, a call if its entry is. */
    struct event_choice *choice;
    const event_pairs *pairs; /* or NULL */
    bool wants_examples;      /* for instances_example() */
};

/* `*analysis` is set before the observer is called. */
MUST_CHECK struct error *analysis_run(const struct analysis_request *request,
                                      const struct observer *observer, struct analysis **analysis);
/* The same in three steps. The observer may be set until the first analysis_read(). */
MUST_CHECK struct error *analysis_open(const struct analysis_request *request,
                                       const struct observer *observer, struct analysis **analysis);
/* Takes `most` events, or fewer at the end of the trace or the range. Gives how many. */
uint64_t analysis_read(struct analysis *analysis, uint64_t most);
MUST_CHECK struct error *analysis_finish(struct analysis *analysis);
void analysis_free(struct analysis *analysis);
DEFINE_CLEANUP(struct analysis *, analysis_free)

static inline uint64_t analysis_duration(const struct analysis *analysis)
{
    return (uint64_t)analysis->now - analysis->begin - analysis->between_runs;
}

/* Counts a whole call in its activity's percentiles, and keeps it if it stands out. */
static inline void activity_add_instance(struct analysis *analysis, struct activity *activity,
                                         const struct slice *slice)
{
    const bool is_first = histogram_add(&activity->durations, slice->duration);

    if (is_first || slice->duration >= activity->slow_from)
        instances_consider(analysis, activity, slice, is_first);
}

/* What a reader of the totals must know first: loss, missing symbols, limits that were reached. */
void analysis_caveats(const struct analysis *analysis, string_vector *caveats);

/* "NAME TID", to be freed. */
char *thread_label(const struct analysis *analysis, const struct traced_thread *thread);
/* False for a thread that the trace may know only because it shared a CPU with a traced one. */
bool thread_was_followed(const struct analysis *analysis, const struct traced_thread *thread);
