#include "analysis/symbols/thread_names.h"

#include "analysis/symbols/task_ids.h"
#include "base/sorted.h"
#include "base/starts_with.h"

#include <inttypes.h>
#include <stdio.h>

/*
 * A thread's note is stamped just before its first event, by another clock. This is more than the
 * two differ by, and less than it takes to end a thread and give its id to another.
 */
enum {
    CLOCK_SLACK_NS = 25000
};

DEFINE_CLEANUP(FILE *, fclose)

static void read_file(const struct opened_trace *trace, struct thread_names *names)
{
    AUTO_FREE char *path = format_string("%s/" THREAD_NAMES_FILE, trace->path);
    AUTO(fclose) FILE *file = fopen(path, "re");
    struct map latest = {0}; /* from a namespace and an id to its life's index, plus one */
    struct thread_life life = {.run = trace_run(trace)};
    char line[128], kind;
    int name_at;

    if (!file || !fgets(line, sizeof line, file) || !starts_with(line, THREAD_NAMES_HEADER))
        return;
    while (fgets(line, sizeof line, file) && strchr(line, '\n')) {
        if (line[0] == 'e')
            map_set(&names->ends, life.run, strtoll(line + 1, NULL, 10));
        if (sscanf(line, "k %" SCNd64 " %" SCNu32, &life.start, &life.pid) == 2 && life.start > 0)
            map_set(&names->killed, life.run + life.pid, life.start);
        if (line[0] != 's' && line[0] != 'r')
            continue;
        if (sscanf(line, "%c %" SCNd64 " %" SCNu32 " %" SCNu32 " %" SCNu32 "%n", &kind, &life.start,
                   &life.pid_namespace, &life.pid, &life.tid, &name_at) != 5 ||
            life.start < 0)
            break;

        const uint64_t key = map_pair(life.pid_namespace, life.tid);
        const char *name = line + name_at + 1;

        life.start -= CLOCK_SLACK_NS;
        if (kind == 's') {
            *VECTOR_ADD(&names->lives) = life;
            map_set(&latest, key, names->lives.count);
        }

        const size_t index = map_get(&latest, key);
        if (index && names->lives.items[index - 1].pid == life.pid)
            snprintf(names->lives.items[index - 1].name, sizeof life.name, "%.*s",
                     (int)strcspn(name, "\r\n"), name);
    }
    map_free(&latest);
}

static int compare_lives(const void *left, const void *right)
{
    const struct thread_life *a = left, *b = right;

    return COMPARE(a->run, b->run) ?: COMPARE(a->tid, b->tid) ?: COMPARE(a->start, b->start);
}

static bool shares_id(const struct thread_life *life, const struct thread_life *other)
{
    return life->run == other->run && life->tid == other->tid;
}

void thread_names_read(const struct reader *reader, struct thread_names *names)
{
    for (size_t i = 0; i < reader_trace_count(reader); i++) {
        *VECTOR_ADD(&names->runs) = trace_run(reader_trace(reader, i));
        read_file(reader_trace(reader, i), names);
    }
    if (!names->lives.count)
        return;
    for (size_t i = 0; i < reader_class_count(reader); i++) {
        const struct event_class *class = reader_class(reader, i);

        if (event_class_pid_ns(class))
            map_set(&names->foreign, trace_run(class->trace) + event_class_pid_ns(class), true);
    }
    qsort(names->lives.items, names->lives.count, sizeof(struct thread_life), compare_lives);
    VECTOR_FOR_EACH(life, &names->lives) {
        life->until = INT64_MAX;
        if (life > names->lives.items && shares_id(life - 1, life))
            life[-1].until = life->start;
    }
}

void thread_names_free(struct thread_names *names)
{
    VECTOR_FREE(&names->lives);
    VECTOR_FREE(&names->runs);
    map_free(&names->ends);
    map_free(&names->foreign);
    map_free(&names->killed);
}

/* A `pid_namespace` of 0 stands for the tracer's. */
static bool is_in(const struct thread_names *names, const struct thread_life *life,
                  uint32_t pid_namespace)
{
    return pid_namespace ? life->pid_namespace == pid_namespace
                         : !map_get(&names->foreign, life->run + life->pid_namespace);
}

static const struct thread_life *find(const struct thread_names *names, uint64_t run,
                                      uint32_t pid_namespace, uint32_t tid, int64_t time)
{
    const struct thread_life wanted = {.run = run, .tid = tid, .start = time};
    const struct thread_life *lives = names->lives.items;
    const size_t low = BISECT(life, &names->lives, compare_lives(life, &wanted) <= 0);

    for (size_t at = low; at-- > 0 && shares_id(&lives[at], &wanted);)
        if (is_in(names, &lives[at], pid_namespace))
            return &lives[at];
    /* The time of day was set forward since the trace's clock was tied to it. */
    for (size_t at = low; at < names->lives.count && shares_id(&lives[at], &wanted); at++)
        if (is_in(names, &lives[at], pid_namespace))
            return &lives[at];
    return NULL;
}

const struct thread_life *thread_names_process(const struct thread_names *names,
                                               const struct thread_life *life, int64_t time)
{
    return life->pid == life->tid ? life
                                  : find(names, life->run, life->pid_namespace, life->pid, time);
}

const struct thread_life *thread_names_find(const struct thread_names *names,
                                            const struct ctf_event *event, uint32_t tid)
{
    if (!names->lives.count)
        return NULL;

    const struct opened_trace *trace = event->class->trace;
    const struct field *context =
        field_if(event_class_context(event->class, "pid_ns"), FIELD_INTEGER);

    return find(names, names->runs.items[trace->index],
                context ? event_value(event, context)->integer : event_class_pid_ns(event->class),
                tid, event->time);
}
