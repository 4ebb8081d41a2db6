/* The parts of the analysis. meaning.c says which events go to which, and with what fields. */
#pragma once

#include "analysis/analysis.h"

/* A list of these ends with one that has no pattern. */
struct known_event {
    const char *pattern;
    event_handler *handle;
    /* A field is an integer unless marked $ for text, and is required unless marked ?. */
    const char *fields[MOST_MEANINGFUL_FIELDS];
};

void meaning_of_class(struct analysis *analysis, const struct event_class *class,
                      struct meaning *meaning);

/* The value of the handler's nth field, or 0 if it is optional and absent. */
static inline uint64_t integer_field(const struct meaning *meaning, const struct ctf_event *event,
                                     int nth)
{
    return meaning->fields[nth] ? event_value(event, meaning->fields[nth])->integer : 0;
}

static inline void observe_slice(const struct analysis *analysis, const struct slice *slice)
{
    if (analysis->observer)
        analysis->observer->on_slice(analysis->observer->context, slice);
}

static inline struct task_ids *task_ids_of(struct analysis *analysis)
{
    return &analysis->activities.modules.task_ids;
}

/* threads.c */
/* The thread that has this id where `origin` says. NULL past the limit. */
struct traced_thread *thread_in(struct analysis *analysis, uint64_t origin, uint32_t own_tid);
void thread_rename(struct traced_thread *thread, const struct value *name);
/* Takes the name and the process that `record` noted, and notices an id that is used again. */
void thread_look_up_life(struct analysis *analysis, struct traced_thread *thread,
                         const struct ctf_event *event);
void thread_free(struct traced_thread *thread);
event_handler on_dump_start, on_process_name;

/* unfinished.c */
/*
 * For a call or a span that is not whole or not selected: notes why, and gives whether its known
 * part counts.
 */
bool count_partial(struct analysis *analysis, enum beginning beginning, bool is_selected,
                   bool has_end, uint64_t duration);
/* Ends what a thread has open at its latest event, because what came after that is not known. */
void thread_cut(struct analysis *analysis, struct traced_thread *thread);
/* The same for a thread's whole process or, with NULL, for all. */
void process_cut(struct analysis *analysis, const struct traced_thread *process);
/* Lists what is open at the end of the trace, and then ends it. */
void unfinished_close(struct analysis *analysis);
void list_open(struct analysis *analysis, struct still_open open, int64_t since);
/* The innermost open span, or else function, or NULL. */
struct activity *innermost_activity(const struct traced_thread *thread);

/* meaning.c */
/* Where the call that an event records was made. */
struct activity *calling_site(struct analysis *analysis, const struct traced_thread *thread,
                              const struct meaning *meaning, const struct ctf_event *event);

/* scheduling.c */
event_handler on_syscall_entry, on_syscall_exit, on_switch, on_wake_up, on_fork;
/* NULL if the event names no CPU, or one past the limit. */
struct cpu *cpu_of(struct analysis *analysis, const struct meaning *meaning,
                   const struct ctf_event *event);
/* Ends what each thread and CPU was doing, at the last moment at which that is known. */
void scheduling_cut(struct analysis *analysis);
