/* Takes the kernel's records out of its rings, and hands them over in order of time. */
#pragma once

#include "shared/unwind/memory.h"
#include "sources/sample/images.h"
#include "sources/sample/perf.h"

/* One of the kernel's records. */
struct perf_record {
    uint32_t type;
    uint16_t misc;
    unsigned cpu;
    uint32_t pid, tid; /* of the thread that was running */
    uint64_t time;
    uint64_t timer;   /* the number of the timer, or of the one that it was inherited from */
    const char *body; /* what is particular to the type */
};

/* The bodies of PERF_RECORD_FORK and PERF_RECORD_EXIT, and of PERF_RECORD_COMM. */
struct perf_task_body {
    uint32_t pid, parent_pid, tid, parent_tid;
};

struct perf_name_body {
    uint32_t pid, tid;
    char name[];
};

/* What a PERF_RECORD_SAMPLE tells of user space. */
struct perf_user_state {
    bool is_native; /* and not a 32-bit program, or a thread that has not left the kernel yet */
    struct unwind_cursor cursor;
    struct stack_window stack;
};

/* Empties the rings into memory. Any thread may call it, as while the reader waits for a disk. */
void perf_collect(struct perf_timers *timers);

typedef void perf_taker(void *context, const struct perf_record *record);

/*
 * Hands over the records of all CPUs up to a time that has passed, in order. A record that led to
 * another was written before the other took its time, so no effect is handed over before its cause.
 */
void perf_read_until(struct perf_timers *timers, uint64_t time, perf_taker *take, void *context);
struct perf_user_state perf_user_state_of(const struct perf_record *sample);
/* Of a PERF_RECORD_MMAP2. It points into the record. */
struct mapped_code perf_mapping_of(const struct perf_record *record);
/* How many records a PERF_RECORD_LOST stands for. It is 0 if there may have been some. */
uint64_t perf_take_loss(struct perf_timers *timers, const struct perf_record *record);
/* The kernel tells of a loss only with the next record. These are the ones that had none. */
uint64_t perf_untold_loss(const struct perf_timers *timers, unsigned cpu);
