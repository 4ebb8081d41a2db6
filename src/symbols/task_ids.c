#include "symbols/task_ids.h"

#include "control/hash.h"

static uint64_t hash_of_entry(const struct trace *trace, const char *name)
{
    const struct env_entry *entry = trace_env(trace, name);

    if (!entry)
        return 0;
    return entry->text ? hash_bytes(entry->text, strlen(entry->text)) : (uint64_t)entry->integer;
}

bool is_kernel_trace(const struct trace *trace)
{
    const struct env_entry *domain = trace_env(trace, "domain");

    return domain && domain->text && strcmp(domain->text, "kernel") == 0;
}

uint64_t trace_run(const struct trace *trace)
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

uint64_t task_place_of(const struct task_ids *ids, const struct trace *trace)
{
    const uint64_t parts[] = {hash_of_entry(trace, "hostname"), hash_of_entry(trace, "pid_ns"),
                              ids->joins_runs ? 0 : trace_run(trace)};

    return hash_bytes(parts, sizeof parts);
}

struct task_origin task_origin_of(const struct task_ids *ids, const struct event_class *class)
{
    /* The kernel's events have the ids of the initial namespace, whatever their task's is. */
    const struct field *pid_ns =
        is_kernel_trace(class->trace) ? NULL : event_class_context(class, "pid_ns");

    return (struct task_origin){task_place_of(ids, class->trace), field_if(pid_ns, FIELD_INTEGER)};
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
