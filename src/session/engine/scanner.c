#include "session/engine/scanner.h"

#include "session/discovery/filters.h"
#include "session/engine/collect.h"
#include "session/engine/publish.h"
#include "session/engine/timer.h"
#include "session/engine/trouble.h"
#include "shared/recording.h"
#include "shared/ring/clock.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/resource.h>
#include <sys/vfs.h>

#define MILLISECONDS(count) ((count)*UINT64_C(1000000))

enum {
    /* Each costs a thread and two descriptors. */
    MOST_CONTAINERS = 4096,
    MOST_PASSES = 8,
};

struct round {
    struct engine *engine;
    bool is_first; /* the rules are new, so no program has missed anything yet */
    struct map
        late_registries; /* by container and segment: those that were there before the rules */
    bool has_cleared_late, has_woken_standin;
};

static struct ipc_namespace *find_namespace(const struct engine *engine, uint32_t container)
{
    VECTOR_FOR_EACH(ipc, &engine->namespaces) {
        if ((*ipc)->container == container)
            return *ipc;
    }
    return NULL;
}

/* Programs believe only rules of their own user or root. A registry can be told directly. */
static bool must_tell_again(const struct round *round, struct ipc_namespace *ipc,
                            const struct sighting *sighting)
{
    if (ipc->table.owner_is_provisional && segment_table_choose_owner(&ipc->table, sighting->pid))
        return true;
    if (sighting->probe.registry < 0)
        return false;
    registries_refresh(round->engine, ipc);
    return sighting->is_repeated &&
           registry_lacks_rules(round->engine, ipc, sighting->probe.registry);
}

/* Once the rules are there, a program that has waited for them makes a registry too. */
static void note_late_registries(struct round *round, struct ipc_namespace *ipc)
{
    registries_refresh(round->engine, ipc);
    VECTOR_FOR_EACH(known, &round->engine->registries) {
        if (known->ipc == ipc)
            map_set(&round->late_registries, map_pair(ipc->container, known->segment), 1);
    }
}

static struct error *enter(struct round *round, const struct sighting *sighting)
{
    struct engine *engine = round->engine;
    struct ipc_namespace *ipc = find_namespace(engine, sighting->container);
    struct segment_table table;

    if (ipc && !ipc->is_left && !must_tell_again(round, ipc, sighting))
        return NULL;
    if (!ipc) {
        const int failure = engine->namespaces.count > MOST_CONTAINERS
                                ? EMFILE
                                : segment_table_open(sighting->pid, &table);

        /* It may have ended or moved, and its id may even be another's by now. */
        if (procfs_ipc_namespace(sighting->pid) != sighting->container) {
            if (!failure)
                segment_table_close(&table);
            return NULL;
        }
        if (failure)
            return explain_closed_container(sighting->pid, failure);
        TRY(namespace_open_container(&table, sighting->pid, sighting->container, engine->alarm,
                                     &ipc));
        *VECTOR_ADD(&engine->namespaces) = ipc;
        engine->has_new_namespace = true;
    }
    ipc->is_left = ipc->is_empty = false;
    note_late_registries(round, ipc);
    return publish_in(engine, ipc);
}

/* Container runtimes give each container a small tmpfs there, which goes with it. */
static void offer_arrival_pipe(struct engine *engine, const struct sighting *sighting)
{
    struct ipc_namespace *ipc = find_namespace(engine, sighting->container);
    struct stat theirs, own;
    struct statfs system;

    if (!ipc || ipc->arrivals.folder >= 0 || engine->scanner.notifier < 0)
        return;

    const int folder = procfs_open(sighting->pid, "root/dev", O_PATH | O_DIRECTORY | O_NOFOLLOW);
    if (folder >= 0 && fstatfs(folder, &system) == 0 && system.f_type == TMPFS_MAGIC &&
        fstat(folder, &theirs) == 0 && stat("/dev", &own) == 0 && theirs.st_dev != own.st_dev)
        arrival_pipe_open(&ipc->arrivals, engine->scanner.notifier, folder, ARRIVALS_DEVICE_NAME,
                          ipc->table.owner);
    else
        close_cleanup(&folder);
}

static struct error *explain_lateness(const struct engine *engine, const struct sighting *sighting)
{
    AUTO_FREE char *who = procfs_describe(sighting->pid);
    struct error *error = error_new(
        "%s was found in its container or sandbox only after it had begun, so its first events "
        "are missing",
        who);

    return engine->policy.hint_directory && !sighting->sees_run_directory
               ? error_remedy(error, "It waits for the daemon if it can see %s, even read-only.",
                              engine->policy.hint_directory)
               : error;
}

/*
 * A program that moved into a container after it had begun still has its registry outside. A
 * `record` inside this one hands the rules on, but only in its own IPC namespace.
 */
static bool is_in_recording(struct engine *engine, const struct sighting *sighting)
{
    const struct ipc_namespace *ipc = find_namespace(engine, sighting->container);
    struct shmid_ds status;

    if (ipc)
        registries_refresh(engine, ipc);
    return !ipc || registries_find(engine, ipc, sighting->probe.registry) ||
           !segment_table_status(&ipc->table, sighting->probe.registry, &status) ||
           !looks_like_registry(status.shm_segsz) ||
           (!ipc->container && status.shm_segsz == REGISTRY_RECORDER_SIZE &&
            namespace_admits(ipc, &status));
}

static struct error *explain_stray(const struct sighting *sighting)
{
    AUTO_FREE char *who = procfs_describe(sighting->pid);

    if (sighting->is_other_users)
        return error_remedy(error_new("%s runs as another user, so neither it nor what it starts "
                                      "is traced",
                                      who),
                            "Run `sillage record` as root.");
    return error_remedy(error_new("%s is not traced, because it has lost both " RECORDING_VARIABLE
                                  " and its limit on file locks, or is in another recording",
                                  who),
                        "Let it keep one of the two, or put `sillage record` nearer to it.");
}

static bool visit(const struct sighting *sighting, void *data)
{
    struct round *round = data;
    struct engine *engine = round->engine;
    const struct probe_mappings *probe = &sighting->probe;
    const bool is_recorder = engine->scanner.survey.scope == SURVEY_DESCENDANTS;
    enum clearance_outcome outcome = CLEARANCE_IS_MOOT;
    struct error *error = sighting->container ? enter(round, sighting) : NULL;

    engine->scanner.last_find = monotonic_now();
    if (error && !is_recorder && !probe->has_library && probe->registry < 0 &&
        !probe->clearance_page) {
        error_free(error);
        return true;
    }
    if (!error && sighting->container && sighting->is_filtered && !sighting->sees_run_directory)
        offer_arrival_pipe(engine, sighting);
    /* A program that waits must be answered even if it cannot be traced. */
    if (probe->clearance_page && engine->scanner.is_on) {
        struct error *refusal = filters_clear(sighting->pid, probe->clearance_page, &outcome);

        error_free(error ? refusal : NULL);
        error = error ?: refusal;
    }
    if (!error && engine->scanner.survey.adopted) {
        if (probe->registry >= 0)
            error = registries_adopt(engine, find_namespace(engine, sighting->container),
                                     probe->registry, engine->scanner.survey.adopted);
    } else if (!error && is_recorder &&
               (sighting->is_other_users
                    ? geteuid() != 0
                    : probe->registry >= 0 && !is_in_recording(engine, sighting))) {
        /* A program that is starting may be passing through another's registry. */
        if (!sighting->is_repeated)
            return false;
        error = explain_stray(sighting);
    }
    if (error) {
        engine_note_missed(engine, error);
        return false;
    }
    /* It may still be looking for them. */
    if (sighting->container && engine->scanner.is_on &&
        registry_lacks_rules(engine, find_namespace(engine, sighting->container), probe->registry))
        return false;
    round->has_cleared_late |= outcome == CLEARED_LATE;
    round->has_woken_standin |= outcome == CLEARED_LATE && probe->has_standin;
    if (!round->is_first &&
        (outcome == CLEARED_LATE ||
         map_get(&round->late_registries, map_pair(sighting->container, probe->registry))))
        engine_note_missed(engine, explain_lateness(engine, sighting));
    return engine->scanner.is_on;
}

/* A recorder's descendants wait for its next round, so it is quick while they are changing. */
static uint64_t rest_between_rounds(const struct survey *survey, uint64_t now, uint64_t cost)
{
    const uint64_t calm = (now - survey->news_at) / 8;
    const uint64_t wanted = survey->scope == SURVEY_MACHINE         ? MILLISECONDS(200)
                            : survey->scope == SURVEY_RUN_DIRECTORY ? MILLISECONDS(1000)
                            : calm < MILLISECONDS(3)                ? MILLISECONDS(3)
                            : calm < MILLISECONDS(50)               ? calm
                                                                    : MILLISECONDS(50);
    const uint64_t affordable = 50 * cost;

    if (survey->scope == SURVEY_DESCENDANTS && affordable > ARRIVAL_PATIENCE_NS / 8)
        return ARRIVAL_PATIENCE_NS / 8;
    return wanted > affordable ? wanted : affordable;
}

/*
 * Each program that shares the run directory, and can't come by itself, opens the FIFO there. Until
 * one has, a command is spared the milliseconds that a round takes.
 */
static bool has_nobody_to_find(const struct scanner *scanner)
{
    const struct home *home = &scanner->survey.home;

    return scanner->survey.scope == SURVEY_RUN_DIRECTORY && scanner->has_made_round &&
           !scanner->has_been_called && !scanner->last_find && scanner->arrivals.watch >= 0 &&
           !home->run_directory[home->shared_length];
}

static void make_round(struct engine *engine, bool is_first, bool is_thorough)
{
    struct scanner *scanner = &engine->scanner;
    struct round round = {engine, is_first, {0}, false, false};
    const uint64_t start = monotonic_now(), work = clock_read(CLOCK_THREAD_CPUTIME_ID);

    if (has_nobody_to_find(scanner))
        return;
    scanner->has_made_round |= scanner->arrivals.watch >= 0;
    /* Process ids may have been used again since. */
    if (start - scanner->last_round > MILLISECONDS(60000))
        survey_forget(&scanner->survey);
    survey_run(&scanner->survey, is_thorough, visit, &round);
    map_free(&round.late_registries);
    /* A program that was traced before its new filter asks again only when rules change. */
    if (round.has_cleared_late)
        registries_publish(engine, NULL);
    if (round.has_woken_standin && is_first)
        usleep(2 * CLEARANCE_LOOK_NS / 1000);

    const uint64_t now = scanner->last_round = monotonic_now();
    const uint64_t cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - work;
    /* Programs that share the run directory call by themselves, but a container ends unheard. */
    const bool needs_rounds = scanner->is_on && (scanner->survey.scope != SURVEY_RUN_DIRECTORY ||
                                                 engine->namespaces.count > 1);
    scanner->next_round = needs_rounds ? now + rest_between_rounds(&scanner->survey, now, cost) : 0;
}

static void leave_containers(struct engine *engine)
{
    struct scanner *scanner = &engine->scanner;

    for (size_t index = engine->namespaces.count; index-- > 1;) {
        struct ipc_namespace *ipc = engine->namespaces.items[index];

        /* One that was left at a stop may have ended since. Its registries are not taken again. */
        ipc->is_empty |= scanner->is_on && !map_get(&scanner->survey.namespaces, ipc->container) &&
                         (ipc->is_left || !registries_have_programs(engine, ipc));
        if (!ipc->is_left && (ipc->is_empty || !scanner->is_on)) {
            ipc->is_left = true;
            arrival_pipe_close(&ipc->arrivals, scanner->notifier);
            engine_withdraw_from(engine, ipc);
            registries_leave(engine, ipc);
            /* Its last program may have left a buffer that the engine has not heard of yet. */
            engine_find_buffers_in(engine, ipc);
            eventfd_write(engine->alarm, 1);
            if (!scanner->is_on)
                survey_forget(&scanner->survey);
        }
        if (ipc->is_left && !ipc->buffers) {
            namespace_close(ipc);
            VECTOR_REMOVE(&engine->namespaces, index);
        }
    }
}

static struct arrival_pipe *find_pipe(struct engine *engine, int watch)
{
    VECTOR_FOR_EACH(ipc, &engine->namespaces) {
        if ((*ipc)->arrivals.pipe >= 0 && (*ipc)->arrivals.watch == watch)
            return &(*ipc)->arrivals;
    }
    return engine->scanner.arrivals.pipe >= 0 && engine->scanner.arrivals.watch == watch
               ? &engine->scanner.arrivals
               : NULL;
}

/* True if anybody is waiting. The watches are of files, so their events have no names. */
static bool turn_pipes(struct engine *engine)
{
    struct inotify_event events[64];
    const int notifier = engine->scanner.notifier;
    const ssize_t size = notifier < 0 ? 0 : read(notifier, events, sizeof events);
    bool is_awaited = false;

    for (ssize_t index = 0; index < size / (ssize_t)sizeof *events; index++) {
        struct arrival_pipe *pipe =
            events[index].mask & IN_OPEN ? find_pipe(engine, events[index].wd) : NULL;

        if (pipe)
            arrival_pipe_turn(pipe, notifier);
        is_awaited |= pipe != NULL;
        engine->scanner.has_been_called |= (events[index].mask & IN_OPEN) != 0;
    }
    return is_awaited;
}

static void open_arrival_pipe(struct engine *engine)
{
    struct scanner *scanner = &engine->scanner;

    if (scanner->notifier < 0) {
        scanner->notifier = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
        epoll_ctl(engine->events, EPOLL_CTL_ADD, scanner->notifier,
                  &(struct epoll_event){.events = EPOLLIN});
    }
    turn_pipes(engine);
    if (scanner->arrivals.folder >= 0)
        arrival_pipe_turn(&scanner->arrivals, scanner->notifier);
    else if (scanner->notifier >= 0)
        arrival_pipe_open(&scanner->arrivals, scanner->notifier,
                          open(engine->policy.hint_directory, O_PATH | O_DIRECTORY | O_CLOEXEC),
                          ARRIVALS_NAME, geteuid());
}

/* Before programs can learn of new rules. */
static void prepare(struct engine *engine, bool has_rules)
{
    struct scanner *scanner = &engine->scanner;

    if (has_rules && !scanner->is_on && engine->policy.hint_directory)
        open_arrival_pipe(engine);
    if (!has_rules) {
        arrival_pipe_rest(&scanner->arrivals);
        scanner->next_round = 0;
    }
    scanner->is_on = has_rules;
}

struct error *engine_publish(struct engine *engine)
{
    const bool had_rules = engine->scanner.is_on;

    TRY(publish_everywhere(engine, prepare));
    if (engine->scanner.is_on)
        make_round(engine, !had_rules, !had_rules);
    engine_set_timer(engine);
    /* Containers are left at the next dispatch, as a stop's report reads their registries. */
    if (!engine->scanner.is_on && engine->namespaces.count > 1)
        eventfd_write(engine->alarm, 1);
    return NULL;
}

void scanner_dispatch(struct engine *engine)
{
    struct scanner *scanner = &engine->scanner;
    const bool was_called = scanner->has_been_called, is_awaited = turn_pipes(engine);

    /* It came to the idle FIFO just before a session started. */
    if (!is_awaited && scanner->is_on && scanner->has_been_called != was_called)
        make_round(engine, false, true);
    if (!is_awaited && (!scanner->next_round || monotonic_now() < scanner->next_round)) {
        if (!scanner->is_on)
            leave_containers(engine);
        return;
    }
    make_round(engine, false, is_awaited);
    /* The round before may have found this program already. */
    if (is_awaited && scanner->last_round - scanner->last_find > ARRIVAL_PATIENCE_NS)
        engine_note_missed(
            engine, error_remedy(error_new("A program that shares %s is not traced, because the "
                                           "daemon cannot see into its container",
                                           engine->policy.hint_directory),
                                 "Run the session commands in that container."));
    arrival_pipe_release(&scanner->arrivals);
    VECTOR_FOR_EACH(ipc, &engine->namespaces)
        arrival_pipe_release(&(*ipc)->arrivals);
    leave_containers(engine);
}

void scanner_look(struct engine *engine)
{
    const struct scanner *scanner = &engine->scanner;

    if (!scanner->is_on || monotonic_now() - scanner->last_round > MILLISECONDS(20))
        make_round(engine, !scanner->is_on, false);
    if (!scanner->is_on)
        eventfd_write(engine->alarm, 1);
}

void engine_adopt_process(struct engine *engine, pid_t pid)
{
    engine->scanner.survey.adopted = pid;
    survey_forget(&engine->scanner.survey);
    make_round(engine, true, true);
    engine_set_timer(engine);
}

void scanner_resume(struct engine *engine)
{
    if (!save_container_use(engine, false))
        return;
    engine_note_missed(engine, error_remedy(error_new("Any container that began or ended while no "
                                                      "daemon ran has events missing"),
                                            "A service manager can restart the daemon at once."));
    make_round(engine, true, true);
}

void scanner_open(struct engine *engine, const struct home *home)
{
    struct scanner *scanner = &engine->scanner;

    *scanner = (struct scanner){.survey = {.scope = engine->policy.scope, .home = *home},
                                .notifier = -1,
                                .arrivals = ARRIVAL_PIPE_CLOSED};
    if (!engine->policy.hint_directory)
        return;

    AUTO_FREE char *shared = copy_bytes(home->run_directory, home->shared_length);
    scanner->verdict_file = filters_publish_own(shared);
}

static bool mark_recording_ended(pid_t pid, uint64_t recording)
{
    struct rlimit limit;

    return prlimit(pid, RLIMIT_LOCKS, NULL, &limit) == 0 &&
           recording_of_token(limit.rlim_cur) == recording &&
           prlimit(pid, RLIMIT_LOCKS, &(struct rlimit){RECORDING_HAS_ENDED, limit.rlim_max},
                   NULL) == 0;
}

/* A process may fork just before it is told, so this goes on until nobody is left to tell. */
void scanner_end_recording(const struct engine *engine, void (*list)(pid_vector *))
{
    bool has_told = engine->scanner.survey.recording && procfs_is_own();

    for (unsigned pass = 0; has_told && pass < MOST_PASSES; pass++) {
        pid_vector pids = {0};

        has_told = false;
        list(&pids);
        VECTOR_FOR_EACH(pid, &pids)
            has_told |= mark_recording_ended(*pid, engine->scanner.survey.recording);
        VECTOR_FREE(&pids);
    }
}

void scanner_close(struct engine *engine)
{
    struct scanner *scanner = &engine->scanner;

    scanner_end_recording(engine, procfs_list_descendants);
    if (engine->namespaces.count && !engine->namespaces.items[0]->rules)
        save_container_use(engine, false);
    VECTOR_FOR_EACH(ipc, &engine->namespaces)
        arrival_pipe_close(&(*ipc)->arrivals, scanner->notifier);
    arrival_pipe_close(&scanner->arrivals, scanner->notifier);
    close_cleanup(&scanner->notifier);
    if (scanner->verdict_file)
        unlink(scanner->verdict_file);
    free(scanner->verdict_file);
    survey_forget(&scanner->survey);
}
