/* What registries tell of programs: which are running, and what events they have. */
#include "session/engine/engine.h"
#include "session/engine/idle_rules.h"

#include <fcntl.h>

static bool is_attached(pid_t pid, int segment)
{
    AUTO_CLOSE int maps = procfs_open(pid, "maps", O_RDONLY);

    /* A program that is not dumpable hides its maps, but still exists. */
    return maps < 0 ? errno == EACCES : procfs_find_probe(pid).registry == segment;
}

/* From a container and a process id inside it, to the id that the process has out here. */
static struct map find_outer_pids(const struct engine *engine)
{
    struct map outer = {0};
    pid_vector pids = {0};

    if (engine->namespaces.count > 1)
        procfs_list_all(&pids);
    VECTOR_FOR_EACH(pid, &pids) {
        const uint32_t container = procfs_ipc_namespace(*pid);

        if (container && container != engine->scanner.survey.home.ipc_namespace)
            map_set(&outer, map_pair(container, procfs_inner_pid(*pid)), *pid);
    }
    VECTOR_FREE(&pids);
    return outer;
}

/* 0 if the place is free. */
static pid_t pid_at(const struct known_registry *known, size_t place, const struct map *outer_pids)
{
    const pid_t pid = LOAD(&known->registry->programs[place].pid, ACQUIRE);

    if (pid <= 0 || !known->ipc->container)
        return pid > 0 ? pid : 0;
    return (pid_t)map_get(outer_pids, map_pair(known->ipc->container, pid));
}

void engine_list_programs(struct engine *engine, program_visitor *visit, void *data)
{
    size_t budget = MOST_DESCRIBED_BYTES;
    struct map visited = {0};

    scanner_look(engine);
    registries_refresh(engine, NULL);

    __attribute__((cleanup(map_free))) struct map outer_pids = find_outer_pids(engine);
    VECTOR_FOR_EACH(known, &engine->registries) {
        for (size_t place = 0; place < REGISTRY_PROGRAMS; place++) {
            const struct registry_program *listed = &known->registry->programs[place];
            const pid_t pid = pid_at(known, place, &outer_pids);
            description_vector events = {0};

            if (!pid || map_get(&visited, pid) || !is_attached(pid, known->segment))
                continue;
            registry_describe_events(known->registry, listed->events, &events, &budget);
            map_set(&visited, pid, true);
            visit(data, pid, &events);
            description_vector_free(&events);
        }
    }
    map_free(&visited);
}

void engine_list_arrivals(const struct engine *engine, arrival_vector *arrivals)
{
    __attribute__((cleanup(map_free))) struct map outer_pids = find_outer_pids(engine);

    VECTOR_FOR_EACH(known, &engine->registries) {
        for (uint32_t place = 0; place < REGISTRY_PROGRAMS; place++) {
            const pid_t pid = pid_at(known, place, &outer_pids);

            if (pid)
                *VECTOR_ADD(arrivals) = (struct arrival){pid, known->segment, place};
        }
    }
}

bool arrival_is_present(const struct arrival *arrival)
{
    return is_attached(arrival->pid, arrival->registry);
}

struct engine_census engine_census(const struct engine *engine)
{
    struct engine_census census = {0};
    description_vector events = {0};

    VECTOR_FOR_EACH(known, &engine->registries)
        census.started += LOAD(&known->registry->programs_started, RELAXED);
    registries_describe_events(engine, &events);
    VECTOR_FOR_EACH(event, &events)
        census.events += !is_library_event((*event)->name);
    description_vector_free(&events);
    return census;
}
