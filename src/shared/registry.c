#include "shared/registry.h"

#include "shared/digits.h"
#include "shared/recording.h"
#include "shared/ring/futex.h"
#include "shared/ring/layout.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_CROWDED_REGISTRIES = 8,
};

static bool is_own_registry(const struct shmid_ds *status, size_t size)
{
    return status->shm_segsz == size && status->shm_perm.cuid == geteuid() &&
           !(status->shm_perm.mode & 077);
}

/* NULL unless it is a registry of that size which only this user can reach. */
static struct registry *registry_attach(int id, size_t size)
{
    struct shmid_ds status;
    struct registry *registry = id < 0 ? NULL : segment_attach(id, 0, &status);

    if (registry && !is_own_registry(&status, size)) {
        segment_detach(registry);
        return NULL;
    }
    return registry;
}

struct registry *registry_of_recorder(uint64_t recording, struct shmid_ds *status)
{
    struct registry *registry =
        segment_attach(recording_token_unpack(recording).registry, 0, status);

    /* The recorder may be long gone, and its id given to another segment. */
    if (registry &&
        (status->shm_segsz != REGISTRY_RECORDER_SIZE || registry->recording != recording)) {
        segment_detach(registry);
        errno = EINVAL;
        return NULL;
    }
    return registry;
}

/* A registry whose maker has not yet said what it is for goes to whoever says so first. */
static bool claim(uint64_t *purpose, uint64_t own)
{
    uint64_t found = 0;

    return CAS(purpose, &found, own, SEQ_CST, SEQ_CST) || found == own;
}

struct registry_search {
    uint64_t home, recording;
    unsigned crowded; /* registries that it has passed over */
};

/*
 * Nothing ever leaves a catalog. So newcomers avoid a registry whose catalog is filling up, and it
 * goes with the last of its programs.
 */
static struct registry *admit(struct registry *registry, struct registry_search *search)
{
    if (!registry)
        return NULL;
    if ((search->recording ? claim(&registry->recording, search->recording)
                           : claim(&registry->home, search->home)) &&
        (!catalog_is_half_full(&registry->catalog) ||
         ++search->crowded > MOST_CROWDED_REGISTRIES)) {
        claim(&registry->home, search->home);
        return registry;
    }
    segment_detach(registry);
    return NULL;
}

struct registry *registry_join(uint64_t home, uint64_t recording, int *id)
{
    const size_t size = recording ? REGISTRY_RECORDER_SIZE : REGISTRY_SHARED_SIZE;
    struct registry_search search = {home, recording, 0};
    struct registry *registry = admit(registry_attach(*id, size), &search);

    for (struct segment_scan scan = {0}; !registry && segment_scan_next(&scan);) {
        if (!is_own_registry(&scan.status, size))
            continue;
        *id = scan.id;
        registry = admit(registry_attach(*id, size), &search);
        /* In case its maker was killed just before doing this. */
        if (registry)
            segment_mark_for_removal(*id);
    }
    while (!registry) {
        registry = segment_create(IPC_PRIVATE, size, 0600, false, id);
        if (!registry)
            break;
        registry = admit(registry, &search);
    }
    return registry;
}

uint32_t *registry_take_spare_gate(struct registry *registry)
{
    uint32_t index = LOAD(&registry->spare_gates_taken, RELAXED);

    if (index < REGISTRY_SPARE_GATES)
        index = __atomic_fetch_add(&registry->spare_gates_taken, 1, __ATOMIC_SEQ_CST);

    uint32_t *const gate =
        &registry->spare_gates[index < REGISTRY_SPARE_GATES ? index : REGISTRY_SPARE_GATES];
    CAS(gate, &(uint32_t){0}, GATE_NEWBORN, RELAXED, RELAXED);
    return gate;
}

uint32_t registry_publish(struct registry *registry, unsigned tracer, uint64_t word)
{
    STORE(&registry->rules[tracer], word, SEQ_CST);

    /* In the range that neither a closed gate, a newborn one nor an unregistered site uses. */
    const uint32_t token =
        (__atomic_add_fetch(&registry->changes, 1, __ATOMIC_SEQ_CST) & INT32_MAX) + 2;
    const uint32_t count = catalog_count(&registry->catalog);

    /* Before the gates, so that a token which a site has noted never comes to its slot later. */
    for (uint32_t slot = 0; slot < SILLAGE_MARK_SLOTS_; slot++)
        STORE(&registry->marks[slot], ~token, RELEASE);
    for (uint32_t id = 0; id < count; id++)
        STORE(&registry->gates[id], token, RELEASE);

    const uint32_t spares = LOAD(&registry->spare_gates_taken, SEQ_CST);
    for (uint32_t index = 0; spares && index <= spares && index <= REGISTRY_SPARE_GATES; index++)
        STORE(&registry->spare_gates[index], token, RELEASE);
    STORE(&registry->last_token, token, SEQ_CST);
    /* Again, because those who wait for a change then look at the gates. */
    futex_ring(&registry->changes);
    return LOAD(&registry->changes, SEQ_CST);
}

struct hint hint_read(const char *run_directory)
{
    char path[strlen(run_directory) + sizeof "/" HINT_NAME], text[64] = "";

    memcpy(stpcpy(path, run_directory), "/" HINT_NAME, sizeof "/" HINT_NAME);
    if (readlink(path, text, sizeof text - 2) < 0)
        return (struct hint){0, -1, 0};

    const char *rest = text;
    struct hint hint = {read_digits(&rest, 16), -1, 0};
    if (*rest++ == ':')
        hint.registry = (int)read_digits(&rest, 10);
    if (*rest++ == ':')
        hint.ipc_namespace = read_digits(&rest, 10);
    return hint;
}
