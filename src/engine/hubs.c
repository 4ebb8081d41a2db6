/* What an engine learns from hubs: which programs run, what events they have, what went wrong. */
#include "control/unflatten.h"
#include "engine/internal.h"
#include "engine/tap.h"

#include <limits.h>
#include <stdio.h>

enum {
    MOST_INVALID_EVENTS = 64,
    /* A user has one, and another for each `record` that is running. */
    MOST_HUBS_OF_A_USER = 256,
    /* Of flat descriptions, for one command. Programs can forge any amount. */
    MOST_DESCRIBED_BYTES = 64 << 20,
};

/* A `record` inside another gives its command the outer one's rules as well as its own. */
static struct error *inherit_recorders(struct engine *engine, struct hub *hub)
{
    struct hub *outer = hub_of_recorder();

    for (engine->place = OWNER_FIRST_RECORDER;
         outer && engine->place < OWNER_COUNT && outer->rules[engine->place]; engine->place++)
        hub->rules[engine->place] = outer->rules[engine->place];
    if (outer)
        shmdt(outer);
    if (engine->place == OWNER_COUNT)
        return error_new("`record` can be nested no more than %d deep",
                         OWNER_COUNT - OWNER_FIRST_RECORDER);
    return NULL;
}

struct error *hubs_open(struct engine *engine)
{
    struct known_hub own = {.segment = -1};

    own.hub = engine->run_directory
                  ? hub_join(engine->home, &own.segment)
                  : segment_create(IPC_PRIVATE, HUB_RECORDER_SIZE, 0600, false, &own.segment);
    if (!own.hub)
        return shared_memory_error(errno, "programs to find their rules");
    *VECTOR_ADD(&engine->hubs) = own;
    if (engine->run_directory)
        return NULL;
    own.hub->nonce = random_number();
    STORE(&own.hub->home, engine->home, SEQ_CST);
    return inherit_recorders(engine, own.hub);
}

void hubs_close(struct engine *engine)
{
    VECTOR_FOR_EACH(known, &engine->hubs)
        shmdt(known->hub);
    VECTOR_FREE(&engine->hubs);
    string_vector_free(&engine->invalid_events);
}

static bool is_hub_for(const struct engine *engine, const struct shmid_ds *status)
{
    return (status->shm_segsz == HUB_SHARED_SIZE || status->shm_segsz == HUB_RECORDER_SIZE) &&
           (engine->place == OWNER_SYSTEM_DAEMON || status->shm_perm.cuid == geteuid());
}

static bool is_worth_attaching(const struct engine *engine, const struct segment_scan *scan)
{
    size_t of_same_user = 0;

    if (!is_hub_for(engine, &scan->status))
        return false;
    VECTOR_FOR_EACH(known, &engine->hubs) {
        if (known->segment == scan->id)
            return false;
        of_same_user += known->user == scan->status.shm_perm.cuid;
    }
    return of_same_user < MOST_HUBS_OF_A_USER;
}

static void find_hubs(struct engine *engine)
{
    for (struct segment_scan scan = {0}; segment_scan_next(&scan);) {
        struct hub *hub = is_worth_attaching(engine, &scan)
                              ? segment_attach_untrusted(scan.id, &scan.status)
                              : NULL;

        if (!hub)
            continue;
        if (is_hub_for(engine, &scan.status) &&
            (engine->place == OWNER_SYSTEM_DAEMON || LOAD(&hub->home, SEQ_CST) == engine->home)) {
            /* In case its maker was killed just before doing this. */
            shmctl(scan.id, IPC_RMID, NULL);
            *VECTOR_ADD(&engine->hubs) = (struct known_hub){
                .hub = hub, .segment = scan.id, .user = scan.status.shm_perm.cuid};
        } else {
            shmdt(hub);
        }
    }
}

/* An event is declared once, perhaps long before the session that asks for it. */
static void note_invalid_event(struct engine *engine, const char *name)
{
    VECTOR_FOR_EACH(known, &engine->invalid_events) {
        if (strcmp(*known, name) == 0)
            return;
    }
    if (engine->invalid_events.count < MOST_INVALID_EVENTS)
        *VECTOR_ADD(&engine->invalid_events) = copy_string(name);
}

static void deliver(struct engine *engine, const struct trouble *trouble)
{
    if (trouble->kind == TROUBLE_DESCRIPTION) {
        note_invalid_event(engine, trouble->detail);
        return;
    }
    VECTOR_FOR_EACH(place, &engine->sessions) {
        struct session *session = *place;

        if (!trouble->channel && session->state.is_active)
            session_note(session, trouble_explain(trouble, session, NULL));
        for (size_t index = 0; trouble->channel && index < session->channels.count; index++) {
            if (session->state.channels.items[index].serial == trouble->channel)
                session_note(session, trouble_explain(trouble, session,
                                                      &session->config->channels.items[index]));
        }
    }
}

static void read_troubles(struct engine *engine, struct known_hub *known)
{
    const uint32_t count = LOAD(&known->hub->trouble_count, ACQUIRE);

    if (count - known->troubles_read > HUB_TROUBLES)
        known->troubles_read = count - HUB_TROUBLES;
    while (known->troubles_read != count) {
        const struct trouble *shared = &known->hub->troubles[known->troubles_read % HUB_TROUBLES];
        const bool is_whole = LOAD(&shared->sequence, ACQUIRE) == known->troubles_read + 1;
        struct trouble trouble = *shared;

        /* The newest may still be on its way. An older one that is not whole never will be. */
        if (!is_whole && known->troubles_read + 1 == count)
            break;
        known->troubles_read++;
        trouble.program[sizeof trouble.program - 1] = trouble.detail[sizeof trouble.detail - 1] = 0;
        if (is_whole)
            deliver(engine, &trouble);
    }
}

static void read_bell(struct engine *engine)
{
    struct trouble trouble = {.kind = TROUBLE_BUFFER};

    trouble.number = __atomic_exchange_n(&engine->bell->failure, 0, __ATOMIC_ACQUIRE);
    snprintf(trouble.detail, sizeof trouble.detail, "A program of user %u",
             LOAD(&engine->bell->failed_user, RELAXED));
    if (trouble.number)
        deliver(engine, &trouble);
}

static unsigned other_users(const struct known_hub *known)
{
    struct shmid_ds status;

    return shmctl(known->segment, IPC_STAT, &status) == 0 ? status.shm_nattch - 1 : 0;
}

void hubs_refresh(struct engine *engine)
{
    for (size_t index = engine->hubs.count; index-- > 1;) {
        struct known_hub *known = &engine->hubs.items[index];

        if (!other_users(known)) {
            read_troubles(engine, known);
            shmdt(known->hub);
            VECTOR_REMOVE(&engine->hubs, index);
        }
    }
    /* Only now, as a program may have joined a hub just as it was let go, and needs new rules. */
    if (engine->run_directory)
        find_hubs(engine);
    if (engine->bell)
        read_bell(engine);
    VECTOR_FOR_EACH(known, &engine->hubs)
        read_troubles(engine, known);
}

/* `wanted` has a bit for each id, or is NULL for all. */
static void describe(const struct hub *hub, const uint32_t *wanted, description_vector *events,
                     size_t *budget)
{
    size_t size;

    for (uint32_t id = 0; id < catalog_count(&hub->catalog); id++) {
        const void *flat = !wanted || wanted[id / 32] >> id % 32 & 1
                               ? catalog_entry(&hub->catalog, id, &size)
                               : NULL;

        if (!flat || size > *budget)
            continue;
        *budget -= size;

        struct sillage_description *description = description_unflatten(flat, size);
        if (description)
            *VECTOR_ADD(events) = description;
    }
}

void hubs_describe_events(const struct engine *engine, description_vector *events)
{
    size_t budget = MOST_DESCRIBED_BYTES;

    VECTOR_FOR_EACH(known, &engine->hubs)
        describe(known->hub, NULL, events, &budget);
}

/* A segment's mapping shows its id as the inode's number. */
static bool is_attached(pid_t pid, int segment)
{
    AUTO_FREE char *path = format_string("/proc/%d/maps", pid);
    AUTO_FREE char *line = NULL;
    FILE *maps = fopen(path, "re");
    bool found = false;

    /* A program that is not dumpable hides its maps, but still exists. */
    if (!maps)
        return errno == EACCES;
    for (size_t size = 0; !found && getline(&line, &size, maps) > 0;) {
        int inode_at = 0;

        sscanf(line, "%*s %*s %*s %*s %n", &inode_at);
        found = strstr(line, " /SYSV") && strtol(line + inode_at, NULL, 10) == segment;
    }
    fclose(maps);
    return found;
}

static char *program_name(pid_t pid)
{
    AUTO_FREE char *path = format_string("/proc/%d/cmdline", pid);
    FILE *file = fopen(path, "re");
    char name[PATH_MAX] = "";

    if (file) {
        name[fread(name, 1, sizeof name - 1, file)] = 0;
        fclose(file);
    }
    return copy_string(name);
}

static bool is_listed(const program_vector *programs, pid_t pid)
{
    VECTOR_FOR_EACH(program, programs) {
        if (program->pid == pid)
            return true;
    }
    return false;
}

void engine_list_programs(struct engine *engine, program_vector *programs)
{
    size_t budget = MOST_DESCRIBED_BYTES;

    hubs_refresh(engine);
    VECTOR_FOR_EACH(known, &engine->hubs) {
        for (size_t place = 0; place < HUB_PROGRAMS; place++) {
            const struct hub_program *listed = &known->hub->programs[place];
            const pid_t pid = LOAD(&listed->pid, ACQUIRE);
            description_vector events = {0};

            if (pid <= 0 || is_listed(programs, pid) || !is_attached(pid, known->segment))
                continue;
            describe(known->hub, listed->events, &events, &budget);
            *VECTOR_ADD(programs) = (struct program){
                pid, program_name(pid), {events.items, events.count, events.capacity}};
        }
    }
}

void engine_list_arrivals(const struct engine *engine, arrival_vector *arrivals)
{
    VECTOR_FOR_EACH(known, &engine->hubs) {
        for (uint32_t place = 0; place < HUB_PROGRAMS; place++) {
            const pid_t pid = LOAD(&known->hub->programs[place].pid, ACQUIRE);

            if (pid > 0)
                *VECTOR_ADD(arrivals) = (struct arrival){pid, known->segment, place};
        }
    }
}

bool arrival_is_present(const struct arrival *arrival)
{
    return is_attached(arrival->pid, arrival->hub);
}

void program_vector_free(program_vector *programs)
{
    VECTOR_FOR_EACH(program, programs) {
        free(program->name);
        VECTOR_FOR_EACH(event, &program->events)
            free(*event);
        VECTOR_FREE(&program->events);
    }
    VECTOR_FREE(programs);
}

struct engine_census engine_census(const struct engine *engine)
{
    const struct hub *hub = engine->hubs.items->hub;
    struct engine_census census = {.started = LOAD(&hub->programs_started, RELAXED)};
    description_vector events = {0};

    describe(hub, NULL, &events, &(size_t){MOST_DESCRIBED_BYTES});
    VECTOR_FOR_EACH(event, &events) {
        census.events += !is_library_event((*event)->name);
        free(*event);
    }
    VECTOR_FREE(&events);
    return census;
}
