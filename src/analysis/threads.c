#include "analysis/threads.h"

#include "analysis/calls.h"
#include "analysis/heap.h"
#include "analysis/unfinished.h"

#include <sys/param.h>

struct traced_thread *thread_in(struct analysis *analysis, uint64_t origin, uint32_t own_tid)
{
    /* Past the limit, the table of ids must not grow either. */
    if (task_ids_of(analysis)->numbers.count > 4 * MOST_THREADS &&
        !task_is_known(task_ids_of(analysis), origin, own_tid))
        return NULL;

    const uint32_t tid = task_number(task_ids_of(analysis), origin, own_tid);
    struct traced_thread *thread = map_get_pointer(&analysis->threads_by_tid, tid);

    if (!thread && analysis->threads.count < MOST_THREADS) {
        *VECTOR_ADD(&analysis->threads) = thread = NEW(struct traced_thread);
        thread->pid = thread->tid = tid;
        thread->own_pid = thread->own_tid = own_tid;
        thread->origin = origin;
        thread->calls = NEW(struct call_stack);
        thread->calls->thread = thread;
        map_set_pointer(&analysis->threads_by_tid, tid, thread);
    }
    return thread;
}

void thread_rename(struct traced_thread *thread, const struct value *name)
{
    size_t length = MIN(name->length, THREAD_NAME_SIZE - 1);

    memcpy(thread->name, name->text, length);
    thread->name[length] = '\0';
}

static void take_name(struct traced_thread *thread, const struct thread_life *life)
{
    _Static_assert(sizeof thread->name == sizeof life->name, "both hold the kernel's names");

    if (thread && life)
        memcpy(thread->name, life->name, sizeof thread->name);
}

void thread_look_up_life(struct analysis *analysis, struct traced_thread *thread,
                         const struct ctf_event *event)
{
    const struct thread_life *earlier = thread->life;
    const struct thread_life *life = thread_names_find(&analysis->names, event, thread->own_tid);

    thread->has_looked_for_life = true;
    if (!life || life == earlier)
        return;
    /* When a process's id starts again, by an exec or in a new process, its threads are gone. */
    if (earlier && earlier->pid_namespace == life->pid_namespace && earlier->start < life->start) {
        if (earlier->pid == earlier->tid)
            process_cut(analysis, thread);
        else
            thread_cut(analysis, thread);
    }
    thread->life = life;
    thread->own_pid = life->pid;
    thread->pid = task_number(task_ids_of(analysis), thread->origin, life->pid);
    thread->knows_pid = true;
    take_name(thread, life);
    take_name(thread_in(analysis, thread->origin, life->pid),
              thread_names_process(&analysis->names, life, event->time));
}

void thread_free(struct traced_thread *thread)
{
    call_stack_free(thread->calls);
    histogram_free(&thread->wake_ups);
    kept_event_free(&thread->syscall_entry);
    free(thread);
}

char *thread_label(const struct analysis *analysis, const struct traced_thread *thread)
{
    const struct traced_thread *main_thread =
        map_get_pointer(&analysis->threads_by_tid, thread->pid);
    const char *name = *thread->name || !main_thread ? thread->name : main_thread->name;

    if (thread->tid >= FIRST_TASK_ALIAS)
        return format_string("%s %u #%u", *name ? name : "thread", thread->own_tid,
                             thread->tid - FIRST_TASK_ALIAS + 2);
    return thread->tid ? format_string("%s %u", *name ? name : "thread", thread->tid)
                       : copy_string(analysis->threads.count > 1 ? "no thread" : "all threads");
}

bool thread_was_followed(const struct analysis *analysis, const struct traced_thread *thread)
{
    return thread->has_own_events || (thread->tid && !analysis->has_own_events);
}

/* The calls that were open at an exec never return. */
void on_dump_start(struct analysis *analysis, struct traced_thread *thread,
                   const struct class_info *info, const struct ctf_event *event)
{
    (void)info;
    if (modules_replaced_at(&analysis->activities.modules, thread->pid, event->time)) {
        process_cut(analysis, thread);
        heap_replace(analysis, thread->pid);
    }
}

void on_process_name(struct analysis *analysis, struct traced_thread *thread,
                     const struct class_info *info, const struct ctf_event *event)
{
    struct traced_thread *main_thread = thread_in(analysis, thread->origin, thread->own_pid);

    if (main_thread)
        thread_rename(main_thread, event_value(event, info->fields[0]));
}
