/* An engine's hubs: finding them, giving them its rules, and hearing of programs' troubles. */
#include "control/recording.h"
#include "discovery/filters.h"
#include "engine/internal.h"
#include "ring/clock.h"
#include "ring/futex.h"

#include <stdio.h>
#include <sys/mman.h>

enum {
    MOST_INVALID_EVENTS = 64,
    /* A user has one, and another for each `record` that is running. */
    MOST_HUBS_OF_A_USER = 256,
    /* For all hubs together, so that no user can hold a command up for longer. */
    WATCHER_PATIENCE_NS = 500000000,
};

/* A `record` inside another gives its command the outer one's rules as well as its own. */
static struct error *inherit_recorders(struct engine *engine, struct hub *hub, uint32_t namespace)
{
    const uint64_t recording = recording_of_token(recording_token_inherited(true));
    const bool is_near =
        recording && recording_token_unpack(recording).ipc_namespace == (uint16_t) namespace;
    struct shmid_ds status;
    struct hub *outer = is_near ? hub_of_recorder(recording, &status) : NULL;

    /* One outside this container, or of another user, still has its place. */
    engine->place = OWNER_FIRST_RECORDER;
    if (recording && (outer || !is_near || errno == EACCES))
        engine->place += recording_token_unpack(recording).depth + 1;
    for (unsigned place = OWNER_FIRST_RECORDER;
         outer && status.shm_perm.cuid == geteuid() && place < engine->place && place < OWNER_COUNT;
         place++)
        hub->rules[place] = outer->rules[place];
    if (outer)
        shmdt(outer);
    if (engine->place >= OWNER_COUNT)
        return error_new("`record` can be nested no more than %d deep",
                         OWNER_COUNT - OWNER_FIRST_RECORDER);
    return NULL;
}

static struct error *begin_recording(struct engine *engine, const struct known_hub *own,
                                     uint32_t namespace)
{
    struct recording_token token = {own->segment, (uint16_t) namespace, 0, 0, FILTER_UNREAD};
    uint32_t filters;

    TRY(inherit_recorders(engine, own->hub, namespace));
    token.depth = engine->place - OWNER_FIRST_RECORDER;

    const enum filter_verdict verdict = filters_try_own(&filters);
    if (filters <= RECORDING_MOST_FILTERS) {
        token.filters = filters;
        token.verdict = verdict;
    }
    engine->token = recording_token_pack(&token);
    engine->outreach.survey.recording = engine->recording = recording_of_token(engine->token);
    STORE(&own->hub->recording, engine->recording, SEQ_CST);
    STORE(&own->hub->home, engine->home, SEQ_CST);
    return NULL;
}

struct error *hubs_open(struct engine *engine, const struct home *home)
{
    struct known_hub own = {.space = engine->spaces.items[0], .segment = -1, .user = geteuid()};

    if (engine->run_directory) {
        own.hub = hub_join(engine->home, 0, &own.segment);
    } else {
        /* A program of another recording may take it for a hub that is waiting to be claimed. */
        do {
            if (own.hub)
                shmdt(own.hub);
            own.hub = segment_create(IPC_PRIVATE, HUB_RECORDER_SIZE, 0600, false, &own.segment);
        } while (own.hub &&
                 !__atomic_compare_exchange_n(&own.hub->recording, &(uint64_t){0}, 1, false,
                                              __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));
    }
    if (!own.hub)
        return shared_memory_error(errno, "programs to find their rules");
    *VECTOR_ADD(&engine->hubs) = own;
    return engine->run_directory ? NULL : begin_recording(engine, &own, home->ipc_namespace);
}

void hubs_close(struct engine *engine)
{
    VECTOR_FOR_EACH(known, &engine->hubs)
        shmdt(known->hub);
    VECTOR_FREE(&engine->hubs);
    string_vector_free(&engine->invalid_events);
}

unsigned engine_place_in(const struct engine *engine, const struct ipc_space *space)
{
    if (!space->container || !engine->run_directory)
        return engine->place;
    return engine->place == OWNER_SYSTEM_DAEMON ? OWNER_OUTER_SYSTEM_DAEMON
                                                : OWNER_OUTER_USER_DAEMON;
}

static const struct hub *find_known(const struct engine *engine, const struct ipc_space *space,
                                    int segment)
{
    VECTOR_FOR_EACH(known, &engine->hubs) {
        if (known->space == space && known->segment == segment)
            return known->hub;
    }
    return NULL;
}

bool hubs_include(const struct engine *engine, const struct ipc_space *space, int segment)
{
    return find_known(engine, space, segment);
}

bool hub_lacks_rules(const struct engine *engine, const struct ipc_space *space, int segment)
{
    const struct hub *hub = find_known(engine, space, segment);

    return hub && LOAD(&hub->rules[engine_place_in(engine, space)], SEQ_CST) != space->rules_word;
}

static bool may_be_hub_for(const struct engine *engine, const struct ipc_space *space,
                           const struct shmid_ds *status)
{
    return (engine->recording ? status->shm_segsz == HUB_RECORDER_SIZE
                              : looks_like_hub(status->shm_segsz)) &&
           space_admits(space, status);
}

static bool is_hub_for(const struct engine *engine, const struct hub *hub)
{
    return engine->recording
               ? LOAD(&hub->recording, SEQ_CST) == engine->recording
               : engine->place == OWNER_SYSTEM_DAEMON || LOAD(&hub->home, SEQ_CST) == engine->home;
}

static bool has_too_many(const struct engine *engine, const struct ipc_space *space, uid_t user)
{
    size_t count = 0;

    VECTOR_FOR_EACH(known, &engine->hubs)
        count += known->space == space && known->user == user;
    return count >= MOST_HUBS_OF_A_USER;
}

static void take_hub(struct engine *engine, struct ipc_space *space, struct segment_entry *entry)
{
    struct hub *hub = segment_table_attach(&space->table, entry->id, &entry->status);

    if (!hub)
        return;
    if (!may_be_hub_for(engine, space, &entry->status) || !is_hub_for(engine, hub)) {
        shmdt(hub);
        return;
    }
    /* In case its maker was killed just before doing this. */
    if (!(entry->status.shm_perm.mode & SHM_DEST))
        segment_table_remove(&space->table, entry->id);
    /* A copy of the recorder would pass for one of its programs. */
    madvise(hub, entry->status.shm_segsz, MADV_DONTFORK);
    *VECTOR_ADD(&engine->hubs) = (struct known_hub){
        .hub = hub, .space = space, .segment = entry->id, .user = entry->status.shm_perm.cuid};
    if (space->container)
        outreach_note_container_in_use(engine);
}

static void find_hubs(struct engine *engine, struct ipc_space *space)
{
    segment_vector segments = {0};

    /* Beside a recorder, only programs of other users make a hub of their own. */
    if (engine->run_directory || space->is_open_to_all)
        segment_table_list(&space->table, &segments);
    VECTOR_FOR_EACH(entry, &segments) {
        if (may_be_hub_for(engine, space, &entry->status) &&
            !hubs_include(engine, space, entry->id) &&
            !has_too_many(engine, space, entry->status.shm_perm.cuid))
            take_hub(engine, space, entry);
        else if (engine->run_directory && space_admits(space, &entry->status) &&
                 entry->status.shm_segsz - RELEASE_1_HUB_SIZE <= 1 && entry->status.shm_nattch)
            engine_note_missed(
                engine,
                error_remedy(error_new("Programs of user %u are not traced, because they have the "
                                       "library of Sillage 1.0",
                                       entry->status.shm_perm.cuid),
                             "Restart them, and link those that are static again."));
    }
    VECTOR_FREE(&segments);
}

/* A frozen program costs the whole wait once, and reports itself if it has then missed anything. */
static void await_watchers(const struct known_hub *known, uint64_t deadline)
{
    for (;; usleep(200)) {
        const bool is_last_look = monotonic_now() >= deadline;

        if (watchers_have_applied(&known->hub->watchers, known->change, is_last_look) ||
            is_last_look)
            return;
    }
}

void hubs_publish(struct engine *engine, const struct ipc_space *space)
{
    VECTOR_FOR_EACH(known, &engine->hubs) {
        if (!space || known->space == space)
            known->change = hub_publish(known->hub, engine_place_in(engine, known->space),
                                        known->space->rules_word);
    }

    const uint64_t deadline = monotonic_now() + WATCHER_PATIENCE_NS;
    VECTOR_FOR_EACH(known, &engine->hubs) {
        if (!space || known->space == space)
            await_watchers(known, deadline);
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

static void note_refusal(struct engine *engine, const struct trouble *trouble)
{
    for (size_t at = 0; at < engine->refusal_count && at < COUNT_OF(engine->refusals); at++) {
        if (strcmp(engine->refusals[at].detail, trouble->detail) == 0)
            return;
    }
    engine->refusals[engine->refusal_count++ % COUNT_OF(engine->refusals)] = *trouble;
}

static void deliver(struct engine *engine, const struct trouble *trouble)
{
    if (trouble->kind == TROUBLE_DESCRIPTION && trouble->number) {
        note_refusal(engine, trouble);
        return;
    }
    if (trouble->kind == TROUBLE_DESCRIPTION) {
        note_invalid_event(engine, trouble->detail);
        return;
    }
    VECTOR_FOR_EACH(place, &engine->sessions) {
        struct session *session = *place;

        if (!trouble->channel && session->state.is_active)
            session_note(session, trouble_explain(trouble, session, NULL));
        for (size_t index = 0; trouble->channel && index < session->channels.count; index++) {
            if (session->state.channels.items[index].serial != trouble->channel)
                continue;
            session->channels.items[index].lacks_ids |= trouble->kind == TROUBLE_CATALOG;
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

static void read_bell(struct engine *engine, const struct ipc_space *space)
{
    struct trouble trouble = {.kind = TROUBLE_BUFFER};

    trouble.number = __atomic_exchange_n(&space->bell->failure, 0, __ATOMIC_ACQUIRE);
    snprintf(trouble.detail, sizeof trouble.detail, "A program of user %u%s%s",
             LOAD(&space->bell->failed_user, RELAXED), space->name ? " in " : "",
             space->name ?: "");
    if (trouble.number)
        deliver(engine, &trouble);
}

static void let_go(struct engine *engine, size_t index)
{
    read_troubles(engine, &engine->hubs.items[index]);
    shmdt(engine->hubs.items[index].hub);
    VECTOR_REMOVE(&engine->hubs, index);
}

void hubs_refresh_in(struct engine *engine, const struct ipc_space *only)
{
    for (size_t index = engine->hubs.count; index-- > 1;) {
        const struct known_hub *known = &engine->hubs.items[index];

        if ((!only || known->space == only) && !space_count_users(known->space, known->segment, 1))
            let_go(engine, index);
    }
    /* Only now, as a program may have joined a hub just as it was let go, and needs new rules. */
    VECTOR_FOR_EACH(space, &engine->spaces) {
        if (only ? *space != only : (*space)->is_left)
            continue;
        find_hubs(engine, *space);
        read_bell(engine, *space);
    }
    VECTOR_FOR_EACH(known, &engine->hubs)
        read_troubles(engine, known);
}

void hubs_refresh(struct engine *engine)
{
    hubs_refresh_in(engine, NULL);
}

bool hubs_have_programs(struct engine *engine, struct ipc_space *space)
{
    hubs_refresh_in(engine, space);
    VECTOR_FOR_EACH(known, &engine->hubs) {
        if (known->space == space)
            return true;
    }
    return false;
}

void hubs_leave(struct engine *engine, const struct ipc_space *space)
{
    for (size_t index = engine->hubs.count; index-- > 1;) {
        if (engine->hubs.items[index].space == space)
            let_go(engine, index);
    }
}
