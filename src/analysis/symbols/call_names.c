#include "analysis/symbols/call_names.h"

#include "analysis/providers.h"
#include "analysis/symbols/thread_names.h"
#include "base/hash.h"

enum {
    MOST_NAMED_DEPTH = 1 << 18,
    MOST_NAMED_STACKS = 1 << 20,
};

enum call_event_kind {
    CALL_EVENT_UNSEEN,
    CALL_EVENT_OTHER,
    CALL_EVENT_ENTRY,
    CALL_EVENT_EXIT,
    CALL_EVENT_SWITCH,
};

struct call_event_class {
    enum call_event_kind kind;
    const struct field *tid, *pid, *address, *from, *to;
    struct task_origin origin;
};

struct entered_call {
    struct activity *function;
    int64_t begin;
};

typedef VECTOR(struct entered_call) entered_calls;

struct call_names {
    const string_vector *paths;
    const struct reader *reader;
    VECTOR(struct call_event_class) classes;
    struct activities *activities; /* NULL until they are needed */
    struct thread_names threads;
    struct map running, waiting; /* the entered_calls of each thread, and of each fiber */

    /* Of the latest event, as the next is usually of the same thread. */
    uint64_t thread_key;
    const struct thread_life *life;
    uint32_t pid;
    entered_calls *calls;
};

struct call_names *call_names_new(const string_vector *paths, const struct reader *reader)
{
    struct call_names *names = NEW(struct call_names);

    names->paths = paths;
    names->reader = reader;
    return names;
}

static void free_calls(entered_calls *calls)
{
    if (calls)
        VECTOR_FREE(calls);
    free(calls);
}

static void free_stacks(struct map *stacks)
{
    for (size_t index = 0; index < stacks->capacity; index++)
        free_calls((void *)(uintptr_t)stacks->entries[index].value);
    map_free(stacks);
}

void call_names_forget(struct call_names *names)
{
    free_stacks(&names->running);
    free_stacks(&names->waiting);
    names->calls = NULL;
}

void call_names_free(struct call_names *names)
{
    call_names_forget(names);
    if (names->activities)
        activities_free(names->activities);
    free(names->activities);
    thread_names_free(&names->threads);
    VECTOR_FREE(&names->classes);
    free(names);
}

static struct call_event_class classify(struct call_names *names, const struct event_class *class)
{
    struct call_event_class known = {
        CALL_EVENT_OTHER,
        event_class_tid(class),
        event_class_pid(class),
        field_if(event_class_field(class, "addr"), FIELD_INTEGER),
        field_if(event_class_field(class, "from"), FIELD_INTEGER),
        .to = field_if(event_class_field(class, "to"), FIELD_INTEGER),
    };

    if (class_matches(class, FUNCTION_ENTRY) && known.address)
        known.kind = CALL_EVENT_ENTRY;
    else if (class_matches(class, FUNCTION_EXIT))
        known.kind = CALL_EVENT_EXIT;
    else if (class_matches(class, FUNCTION_PROVIDER CALL_SWITCH_SUFFIX) && known.from && known.to)
        known.kind = CALL_EVENT_SWITCH;
    else
        return known;
    if (!names->activities) {
        names->activities = NEW(struct activities);
        /* Whatever stops this stops the reading of the events too, which tells of it. */
        error_free(modules_read(names->paths, &names->activities->modules));
        thread_names_read(names->reader, &names->threads);
    }
    known.origin = task_origin_of(&names->activities->modules.task_ids, class);
    return known;
}

static void find_thread(struct call_names *names, const struct call_event_class *class,
                        const struct ctf_event *event)
{
    const uint32_t tid = class->tid ? event_value(event, class->tid)->integer : 0;
    const uint64_t origin = task_origin_key(&class->origin, event), key = origin + tid;

    if (names->calls && key == names->thread_key &&
        (!names->life || event->time < names->life->until))
        return;
    if (names->running.count + names->waiting.count > MOST_NAMED_STACKS)
        call_names_forget(names);
    names->thread_key = key;
    names->life = thread_names_find(&names->threads, event, tid);
    names->pid = task_number(&names->activities->modules.task_ids, origin,
                             class->pid    ? event_value(event, class->pid)->integer
                             : names->life ? names->life->pid
                                           : tid);
    if (!(names->calls = map_get_pointer(&names->running, key)))
        map_set_pointer(&names->running, key, names->calls = NEW(entered_calls));
}

static void switch_stacks(struct call_names *names, uint64_t from, uint64_t to)
{
    free_calls((void *)(uintptr_t)map_remove(&names->waiting, hash_pair(names->pid, from)));
    if (names->calls->count)
        map_set_pointer(&names->waiting, hash_pair(names->pid, from), names->calls);
    else
        free_calls(names->calls);
    names->calls = (void *)(uintptr_t)map_remove(&names->waiting, hash_pair(names->pid, to));
    names->calls = names->calls ?: NEW(entered_calls);
    map_set_pointer(&names->running, names->thread_key, names->calls);
}

struct named_call call_names_take(struct call_names *names, const struct ctf_event *event)
{
    struct named_call call = {0};

    while (names->classes.count <= event->class->index)
        (void)VECTOR_ADD(&names->classes);

    struct call_event_class *class = &names->classes.items[event->class->index];
    if (class->kind == CALL_EVENT_UNSEEN)
        *class = classify(names, event->class);
    if (class->kind == CALL_EVENT_OTHER)
        return call;
    find_thread(names, class, event);
    if (class->kind == CALL_EVENT_SWITCH) {
        switch_stacks(names, event_value(event, class->from)->integer,
                      event_value(event, class->to)->integer);
        return call;
    }
    if (class->address)
        call.function = activity_at(names->activities, ACTIVITY_FUNCTION, names->pid,
                                    event_value(event, class->address)->integer, event->time);
    if (class->kind == CALL_EVENT_ENTRY) {
        names->calls->count %= MOST_NAMED_DEPTH;
        *VECTOR_ADD(names->calls) = (struct entered_call){call.function, event->time};
    } else if (names->calls->count) {
        const struct entered_call *entered = &names->calls->items[--names->calls->count];

        call = (struct named_call){call.function ?: entered->function, true,
                                   event->time - entered->begin};
    }
    return call;
}

struct error *call_names_take_warning(struct call_names *names)
{
    if (!names->activities || !names->activities->missing_symbols.count)
        return NULL;
    return names->activities->missing_symbols.items[--names->activities->missing_symbols.count];
}
