#include "session/engine/registries.h"

#include "base/list.h"
#include "session/engine/engine.h"
#include "session/engine/trouble.h"
#include "shared/ring/clock.h"
#include "shared/unflatten.h"

#include <stdio.h>
#include <sys/mman.h>

enum {
    MOST_INVALID_EVENTS = 64,
    /* A user has one, and another for each `record` that is running. */
    MOST_REGISTRIES_OF_A_USER = 256,
    /* For all registries together, so that no user can hold a command up for longer. */
    WATCHER_PATIENCE_NS = 500000000,
};

struct error *registries_open(struct engine *engine, struct registry *own, int segment)
{
    if (!own)
        return shared_memory_error(errno, "programs to find their rules");
    *VECTOR_ADD(&engine->registries) =
        (struct known_registry){own, engine->namespaces.items[0], segment, .user = geteuid()};
    return NULL;
}

void registries_close(struct engine *engine)
{
    VECTOR_FOR_EACH(known, &engine->registries)
        shmdt(known->registry);
    VECTOR_FREE(&engine->registries);
    string_vector_free(&engine->invalid_events);
}

unsigned engine_place_in(const struct engine *engine, const struct ipc_namespace *ipc)
{
    return ipc->container ? engine->policy.container_place : engine->policy.place;
}

const struct registry *registries_find(const struct engine *engine, const struct ipc_namespace *ipc,
                                       int segment)
{
    VECTOR_FOR_EACH(known, &engine->registries) {
        if (known->ipc == ipc && known->segment == segment)
            return known->registry;
    }
    return NULL;
}

bool registry_lacks_rules(const struct engine *engine, const struct ipc_namespace *ipc, int segment)
{
    VECTOR_FOR_EACH(known, &engine->registries) {
        if (known->ipc == ipc && known->segment == segment && !known->adopted)
            return LOAD(&known->registry->rules[engine_place_in(engine, ipc)], SEQ_CST) !=
                   ipc->rules_word;
    }
    return false;
}

static bool may_be_registry_for(const struct engine *engine, const struct ipc_namespace *ipc,
                                const struct shmid_ds *status)
{
    return (engine->policy.registry_size ? status->shm_segsz == engine->policy.registry_size
                                         : looks_like_registry(status->shm_segsz)) &&
           namespace_admits(ipc, status);
}

static bool has_too_many(const struct engine *engine, const struct ipc_namespace *ipc, uid_t user)
{
    size_t count = 0;

    VECTOR_FOR_EACH(known, &engine->registries)
        count += known->ipc == ipc && known->user == user;
    return count >= MOST_REGISTRIES_OF_A_USER;
}

static void take_registry(struct engine *engine, struct ipc_namespace *ipc,
                          struct segment_entry *entry)
{
    struct registry *registry = segment_table_attach(&ipc->table, entry->id, &entry->status);

    if (!registry)
        return;
    if (!may_be_registry_for(engine, ipc, &entry->status) ||
        (engine->policy.audience &&
         engine->policy.audience_of(registry) != engine->policy.audience)) {
        shmdt(registry);
        return;
    }
    /* In case its maker was killed just before doing this. */
    if (!(entry->status.shm_perm.mode & SHM_DEST))
        segment_table_remove(&ipc->table, entry->id);
    /* A copy of the recorder would pass for one of its programs. */
    madvise(registry, entry->status.shm_segsz, MADV_DONTFORK);
    *VECTOR_ADD(&engine->registries) = (struct known_registry){.registry = registry,
                                                               .ipc = ipc,
                                                               .segment = entry->id,
                                                               .user = entry->status.shm_perm.cuid};
    if (ipc->container)
        save_container_use(engine, true);
}

static void find_registries(struct engine *engine, struct ipc_namespace *ipc)
{
    segment_vector segments = {0};

    if (engine->policy.finds_own_segments || ipc->is_open_to_all)
        segment_table_list(&ipc->table, &segments);
    VECTOR_FOR_EACH(entry, &segments) {
        if (may_be_registry_for(engine, ipc, &entry->status) &&
            !registries_find(engine, ipc, entry->id) &&
            !has_too_many(engine, ipc, entry->status.shm_perm.cuid))
            take_registry(engine, ipc, entry);
        else if (engine->policy.has_unknown_programs && namespace_admits(ipc, &entry->status) &&
                 entry->status.shm_segsz - RELEASE_1_REGISTRY_SIZE <= 1 && entry->status.shm_nattch)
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
static void await_watchers(const struct known_registry *known, uint64_t deadline)
{
    for (;; usleep(200)) {
        const bool is_last_look = monotonic_now() >= deadline;

        if (watchers_have_applied(&known->registry->watchers, known->change, is_last_look) ||
            is_last_look)
            return;
    }
}

/* A recorder that was killed has left the word of rules that are no more. */
static bool is_vacant(const struct ipc_namespace *ipc, uint64_t word)
{
    struct shmid_ds status;

    if (rules_word_segment(word) < 0)
        return true;
    return !segment_table_status(&ipc->table, rules_word_segment(word), &status) && errno != EACCES;
}

/* From the last, since a recorder inside another takes the first that is not an outer one's. */
static bool borrow_place(struct known_registry *known, uint64_t word)
{
    uint64_t *const places = known->registry->rules;

    if (known->borrowed_word &&
        CAS(&places[known->borrowed_place], &known->borrowed_word, word, SEQ_CST, SEQ_CST))
        return true;
    for (unsigned place = TRACER_COUNT;
         rules_word_segment(word) >= 0 && place-- > TRACER_FIRST_RECORDER;) {
        uint64_t found = LOAD(&places[place], SEQ_CST);

        known->borrowed_place = place;
        if (is_vacant(known->ipc, found) && CAS(&places[place], &found, word, SEQ_CST, SEQ_CST))
            return true;
    }
    return false;
}

static void publish_to(const struct engine *engine, struct known_registry *known)
{
    const uint64_t word = known->ipc->rules_word;

    if (!known->adopted) {
        known->change =
            registry_publish(known->registry, engine_place_in(engine, known->ipc), word);
        return;
    }

    const bool has_place = borrow_place(known, word);
    known->borrowed_word = has_place && rules_word_segment(word) >= 0 ? word : 0;
    if (has_place)
        known->change = registry_publish(known->registry, known->borrowed_place, word);
}

struct error *registries_adopt(struct engine *engine, struct ipc_namespace *ipc, int segment,
                               pid_t pid)
{
    struct shmid_ds status;

    if (!ipc || registries_find(engine, ipc, segment))
        return NULL;

    struct registry *registry = segment_table_attach(&ipc->table, segment, &status);
    const int number = registry ? EINVAL : errno;
    AUTO_FREE char *who = procfs_describe(pid);
    if (!registry || !looks_like_registry(status.shm_segsz)) {
        if (registry)
            shmdt(registry);
        return error_remedy(
            error_system(number, "%s is not traced, as its shared memory is out of reach", who),
            "It may have changed its user or its IPC namespace since it started.");
    }

    struct known_registry *known = VECTOR_ADD(&engine->registries);
    *known = (struct known_registry){registry,
                                     ipc,
                                     segment,
                                     status.shm_perm.cuid,
                                     .troubles_read = LOAD(&registry->trouble_count, ACQUIRE),
                                     .adopted = procfs_inner_pid(pid) ?: pid};
    /* A standby needs it too, to give the place back. */
    engine->has_new_namespace = true;
    publish_to(engine, known);
    await_watchers(known, monotonic_now() + WATCHER_PATIENCE_NS);
    if (known->borrowed_word || rules_word_segment(ipc->rules_word) < 0)
        return NULL;
    return error_remedy(
        error_new("%s is not traced, as %d recordings of its user's programs are running", who,
                  TRACER_COUNT - TRACER_FIRST_RECORDER),
        "Wait for one of them to end.");
}

void registries_publish(struct engine *engine, const struct ipc_namespace *ipc)
{
    VECTOR_FOR_EACH(known, &engine->registries) {
        if (!ipc || known->ipc == ipc)
            publish_to(engine, known);
    }

    const uint64_t deadline = monotonic_now() + WATCHER_PATIENCE_NS;
    VECTOR_FOR_EACH(known, &engine->registries) {
        if (!ipc || known->ipc == ipc)
            await_watchers(known, deadline);
    }
}

/* An event is declared once, perhaps long before the session that asks for it. */
static void note_invalid_event(struct engine *engine, const char *name)
{
    if (!strings_contain(&engine->invalid_events, name) &&
        engine->invalid_events.count < MOST_INVALID_EVENTS)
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

static void read_troubles(struct engine *engine, struct known_registry *known)
{
    const uint32_t count = LOAD(&known->registry->trouble_count, ACQUIRE);

    if (count - known->troubles_read > REGISTRY_TROUBLES)
        known->troubles_read = count - REGISTRY_TROUBLES;
    while (known->troubles_read != count) {
        const struct trouble *shared =
            &known->registry->troubles[known->troubles_read % REGISTRY_TROUBLES];
        const bool is_whole = LOAD(&shared->sequence, ACQUIRE) == known->troubles_read + 1;
        struct trouble trouble = *shared;

        /* The newest may still be on its way. An older one that is not whole never will be. */
        if (!is_whole && known->troubles_read + 1 == count)
            break;
        known->troubles_read++;
        trouble.program[sizeof trouble.program - 1] = trouble.detail[sizeof trouble.detail - 1] = 0;
        if (is_whole && (!known->adopted || trouble.pid == known->adopted))
            deliver(engine, &trouble);
    }
}

static void read_bell(struct engine *engine, const struct ipc_namespace *ipc)
{
    struct trouble trouble = {.kind = TROUBLE_BUFFER};

    trouble.number = __atomic_exchange_n(&ipc->bell->failure, 0, __ATOMIC_ACQUIRE);
    snprintf(trouble.detail, sizeof trouble.detail, "A program of user %u%s%s",
             LOAD(&ipc->bell->failed_user, RELAXED), ipc->name ? " in " : "", ipc->name ?: "");
    if (trouble.number)
        deliver(engine, &trouble);
}

static void let_go(struct engine *engine, size_t index)
{
    read_troubles(engine, &engine->registries.items[index]);
    shmdt(engine->registries.items[index].registry);
    VECTOR_REMOVE(&engine->registries, index);
}

void registries_refresh(struct engine *engine, const struct ipc_namespace *only)
{
    for (size_t index = engine->registries.count; index-- > 1;) {
        const struct known_registry *known = &engine->registries.items[index];

        if ((!only || known->ipc == only) && !namespace_count_users(known->ipc, known->segment, 1))
            let_go(engine, index);
    }
    /* Only now: a program may have joined a registry just as it was let go, and needs rules. */
    VECTOR_FOR_EACH(ipc, &engine->namespaces) {
        if (only ? *ipc != only : (*ipc)->is_left)
            continue;
        find_registries(engine, *ipc);
        read_bell(engine, *ipc);
    }
    VECTOR_FOR_EACH(known, &engine->registries)
        read_troubles(engine, known);
}

bool registries_have_programs(struct engine *engine, struct ipc_namespace *ipc)
{
    registries_refresh(engine, ipc);
    VECTOR_FOR_EACH(known, &engine->registries) {
        if (known->ipc == ipc)
            return true;
    }
    return false;
}

void registries_leave(struct engine *engine, const struct ipc_namespace *ipc)
{
    for (size_t index = engine->registries.count; index-- > 1;) {
        if (engine->registries.items[index].ipc == ipc)
            let_go(engine, index);
    }
}

void registry_describe_events(const struct registry *registry, const uint32_t *wanted,
                              description_vector *events, size_t *budget)
{
    size_t size;

    for (uint32_t id = 0; id < catalog_count(&registry->catalog); id++) {
        const void *flat = !wanted || wanted[id / 32] >> id % 32 & 1
                               ? catalog_entry(&registry->catalog, id, &size)
                               : NULL;

        if (!flat || size > *budget)
            continue;
        *budget -= size;

        struct sillage_description *description = description_unflatten(flat, size);
        if (description)
            *VECTOR_ADD(events) = description;
    }
}

void registries_describe_events(const struct engine *engine, description_vector *events)
{
    size_t budget = MOST_DESCRIBED_BYTES;

    VECTOR_FOR_EACH(known, &engine->registries)
        registry_describe_events(known->registry, NULL, events, &budget);
}

void description_vector_free(description_vector *events)
{
    VECTOR_FOR_EACH(event, events)
        free(*event);
    VECTOR_FREE(events);
}
