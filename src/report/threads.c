#include "report/handlers.h"

#include <sys/param.h>

struct thread *thread_with_id(struct analysis *analysis, uint32_t tid)
{
    struct thread *thread = map_get_pointer(&analysis->threads_by_tid, tid);

    if (!thread && analysis->threads.count < MOST_THREADS) {
        *VECTOR_ADD(&analysis->threads) = thread = NEW(struct thread);
        thread->pid = thread->tid = tid;
        map_set_pointer(&analysis->threads_by_tid, tid, thread);
    }
    return thread;
}

void thread_rename(struct thread *thread, const struct value *name)
{
    size_t length = MIN(name->length, THREAD_NAME_SIZE - 1);

    memcpy(thread->name, name->text, length);
    thread->name[length] = '\0';
}

void thread_free(struct thread *thread)
{
    for (int i = 0; i < ROOT_COUNT; i++)
        VECTOR_FREE(&thread->stacks[i].frames);
    histogram_free(&thread->wake_ups);
    free(thread);
}

char *thread_label(const struct analysis *analysis, const struct thread *thread)
{
    const struct thread *main_thread = map_get_pointer(&analysis->threads_by_tid, thread->pid);
    const char *name = *thread->name || !main_thread ? thread->name : main_thread->name;

    return thread->tid ? format_string("%s %u", *name ? name : "thread", thread->tid)
                       : copy_string(analysis->threads.count > 1 ? "no thread" : "all threads");
}

bool thread_was_followed(const struct analysis *analysis, const struct thread *thread)
{
    return thread->has_own_events || (thread->tid && !analysis->has_own_events);
}

/* The calls that were open at an exec never return. */
void on_dump_start(struct analysis *analysis, struct thread *thread, const struct meaning *meaning,
                   const struct event *event)
{
    (void)meaning;
    if (!modules_replaced_at(&analysis->activities.modules, thread->pid, event->time))
        return;
    VECTOR_FOR_EACH(other, &analysis->threads)
        if ((*other)->pid == thread->pid)
            calls_cut(analysis, *other);
}

void on_process_name(struct analysis *analysis, struct thread *thread,
                     const struct meaning *meaning, const struct event *event)
{
    struct thread *main_thread = thread_with_id(analysis, thread->pid);

    if (main_thread)
        thread_rename(main_thread, event_value(event, meaning->fields[0]));
}
