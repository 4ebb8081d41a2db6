/* Threads as /proc shows them. */
#pragma once

#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

#define TASK_NAME_SIZE 16

struct task {
    int32_t tid, pid;
    int32_t priority; /* as LTTng shows it: 20 by default */
    char name[TASK_NAME_SIZE];
};

struct task_status {
    struct task task;
    int32_t parent; /* a process id */
    char state;     /* the letter that ps shows */
};

typedef VECTOR(int32_t) id_vector;

static inline void id_vector_free(id_vector *ids)
{
    VECTOR_FREE(ids);
}
#define AUTO_IDS __attribute__((cleanup(id_vector_free)))

/* Fails if the thread is gone. */
bool task_read(int32_t tid, struct task_status *status);
/* These append. */
void list_threads_of(int32_t pid, id_vector *tids);
void list_all_threads(id_vector *tids);
