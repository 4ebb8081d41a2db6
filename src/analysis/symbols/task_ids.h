/*
 * Gives each process and thread of a set of traces a number of its own. Linux's ids are unique only
 * within one PID namespace of one host, and a later run may use them again. The first to have an id
 * keeps it, and any other gets an alias.
 */
#pragma once

#include "base/map.h"
#include "ctf/reader/reader.h"

/* Above any id that Linux gives, and those under which exports show CPUs. */
#define FIRST_TASK_ALIAS (UINT32_C(1) << 24)

/* Where the ids in the events of one class are valid. */
struct task_origin {
    uint64_t place;             /* a hash of the host, the run and the container */
    const struct field *pid_ns; /* or NULL, if `place` covers the namespace too */
    uint64_t tracer_pid_ns;     /* or 0 */
};

struct task_ids {
    struct map numbers; /* from a hash of the origin and the id */
    struct map taken;   /* the ids that stand for themselves */
    uint32_t alias_count;
    bool joins_runs; /* a kernel trace was recorded apart from the programs' */
};

void task_ids_start(struct task_ids *ids, const struct reader *reader);
void task_ids_free(struct task_ids *ids);

struct task_origin task_origin_of(const struct task_ids *ids, const struct event_class *class);

uint64_t task_place_of(const struct task_ids *ids, const struct opened_trace *trace);

/* The inode of the PID namespace of all its events, or 0 if that is the tracer's or is unknown. */
uint64_t event_class_pid_ns(const struct event_class *class);

/* It is 0 for the tracer's namespace, and for the first, whose ids the kernel's events have. */
static inline uint64_t task_namespace_key(uint64_t inode, uint64_t tracer_inode)
{
    return inode == tracer_inode || inode == 0xeffffffc ? 0 : inode;
}

static inline uint64_t task_origin_key(const struct task_origin *origin,
                                       const struct ctf_event *event)
{
    if (!origin->pid_ns)
        return origin->place;
    return origin->place +
           task_namespace_key(event_value(event, origin->pid_ns)->integer, origin->tracer_pid_ns);
}

/* Id 0, which stands for no thread, is the same everywhere. */
uint32_t task_number(struct task_ids *ids, uint64_t origin_key, uint32_t id);
bool task_is_known(const struct task_ids *ids, uint64_t origin_key, uint32_t id);

/* The same for the traces of one session or one `record`. */
uint64_t trace_run(const struct opened_trace *trace);
bool is_kernel_trace(const struct opened_trace *trace);
