#include "analysis/symbols/task_ids.h"

#include "base/hash.h"
#include "shared/span_role.h"

static uint64_t hash_of_entry(const struct opened_trace *trace, const char *name)
{
    const struct env_entry *entry = trace_env(trace, name);

    if (!entry)
        return 0;
    return entry->text ? hash_bytes(entry->text, strlen(entry->text)) : (uint64_t)entry->integer;
}

bool is_kernel_trace(const struct opened_trace *trace)
{
    return strcmp(trace_env_text(trace, "domain") ?: "", "kernel") == 0;
}

uint64_t trace_run(const struct opened_trace *trace)
{
    return hash_pair(hash_of_entry(trace, "trace_name"),
                     hash_of_entry(trace, "trace_creation_datetime"));
}

void task_ids_start(struct task_ids *ids, const struct reader *reader)
{
    struct map runs_with_programs = {0};

    for (size_t i = 0; i < reader_trace_count(reader); i++) {
        if (!is_kernel_trace(reader_trace(reader, i)))
            map_set(&runs_with_programs, trace_run(reader_trace(reader, i)), true);
    }
    for (size_t i = 0; i < reader_trace_count(reader); i++)
        ids->joins_runs |= !map_get(&runs_with_programs, trace_run(reader_trace(reader, i)));
    ids->joins_runs &= runs_with_programs.count > 0;
    map_free(&runs_with_programs);
}

uint64_t task_place_of(const struct task_ids *ids, const struct opened_trace *trace)
{
    const uint64_t parts[] = {hash_of_entry(trace, "hostname"), hash_of_entry(trace, "ipc_ns"),
                              ids->joins_runs ? 0 : trace_run(trace)};

    return hash_bytes(parts, sizeof parts);
}

uint64_t event_class_pid_ns(const struct event_class *class)
{
    const char *mark = class->model_uri ? strstr(class->model_uri, URI_PID_NAMESPACE) : NULL;

    return mark ? strtoull(mark + strlen(URI_PID_NAMESPACE), NULL, 10) : 0;
}

struct task_origin task_origin_of(const struct task_ids *ids, const struct event_class *class)
{
    struct task_origin origin = {
        .place = task_place_of(ids, class->trace),
        .tracer_pid_ns = hash_of_entry(class->trace, "sillage_snapshot_pid_ns"),
    };

    /* The kernel's events have the ids of the first namespace, whatever their task's is. */
    if (!is_kernel_trace(class->trace))
        origin.pid_ns = field_if(event_class_context(class, "pid_ns"), FIELD_INTEGER);
    if (!origin.pid_ns)
        origin.place += task_namespace_key(event_class_pid_ns(class), origin.tracer_pid_ns);
    return origin;
}

uint32_t task_number(struct task_ids *ids, uint64_t origin_key, uint32_t id)
{
    const uint64_t key = hash_pair(origin_key, id);
    uint32_t number = map_get(&ids->numbers, key);

    if (number || !id)
        return number;
    if (id < FIRST_TASK_ALIAS && !map_get(&ids->taken, id)) {
        map_set(&ids->taken, id, true);
        number = id;
    } else {
        number = FIRST_TASK_ALIAS + ids->alias_count++;
    }
    map_set(&ids->numbers, key, number);
    return number;
}

bool task_is_known(const struct task_ids *ids, uint64_t origin_key, uint32_t id)
{
    return !id || map_get(&ids->numbers, hash_pair(origin_key, id));
}

void task_ids_free(struct task_ids *ids)
{
    map_free(&ids->numbers);
    map_free(&ids->taken);
}
