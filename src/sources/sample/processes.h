/* The sampled processes as the kernel's records tell of them: their threads, and their code. */
#pragma once

#include "base/map.h"
#include "shared/sample_events.h"
#include "shared/unwind/unwind.h"
#include "sources/kernel/tasks.h"
#include "sources/patch/return_points.h"
#include "sources/sample/images.h"

struct mapped_range {
    uint64_t begin, end;
    struct code_image *image; /* NULL for generated code */
    struct code_mapping mapping;
};

struct sampled_process {
    uint32_t pid;
    unsigned thread_count;
    VECTOR(struct mapped_range) code; /* sorted, and none overlaps another */
    bool is_outdated;                 /* records that told of its code may have been lost */
    char name[TASK_NAME_SIZE];
    uint64_t return_points_at; /* the address of that table, if its functions may be patched */
};

/* What a look at a blocked thread found. */
struct wait_sighting {
    uint64_t time;     /* when the look ended, or 0 if there was none */
    uint64_t interval; /* since the look before */
    uint64_t stack;
    const char *call;
    bool is_recorded;
};

struct sampled_task {
    uint32_t tid;
    struct sampled_process *process;
    char name[TASK_NAME_SIZE];
    enum sampled_state state;
    unsigned cpu; /* on which it ran last */
    uint64_t changed_at;
    bool awaits_look;
    struct wait_sighting wait;
    uint64_t *timers; /* for each CPU the one whose samples count; NULL before the first sample */
};

struct sampled_tasks {
    struct map by_tid, processes_by_pid;
    struct code_images images;
};

#define FOR_EACH_TASK(task, tasks)                                                                \
    for (size_t slot_ = 0; slot_ < (tasks)->by_tid.capacity; slot_++)                             \
        for (struct sampled_task *task = (void *)(uintptr_t)(tasks)->by_tid.entries[slot_].value; \
             task; task = NULL)

static inline struct sampled_task *task_find(const struct sampled_tasks *tasks, uint32_t tid)
{
    return map_get_pointer(&tasks->by_tid, tid);
}

/* A new process has its parent's code. Without a parent, /proc is asked when that is needed. */
struct sampled_task *task_add(struct sampled_tasks *tasks, uint32_t pid, uint32_t tid,
                              const struct sampled_task *parent);
void task_rename(struct sampled_task *task, const char *name);
void task_remove(struct sampled_tasks *tasks, struct sampled_task *task);
/* Of a thread that is neither gone nor on its way out, gives true and the name. */
bool task_is_alive(uint32_t tid, char name[TASK_NAME_SIZE]);
void sampled_tasks_free(struct sampled_tasks *tasks);

void process_map_code(struct sampled_tasks *tasks, struct sampled_process *process,
                      const struct mapped_code *mapped);
void process_forget_code(struct sampled_process *process);
/* Asks /proc, if what is known of the code of the thread's process is outdated. */
void process_refresh_code(struct sampled_tasks *tasks, const struct sampled_task *task);
/* NULL if there is no code at the address. */
struct mapped_range *process_code_at(const struct sampled_process *process, uint64_t address);
/* Gives how many of the bytes it could read. */
size_t process_read(uint32_t tid, uint64_t address, void *bytes, size_t size);
