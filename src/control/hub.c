#include "control/hub.h"

#include "control/digits.h"
#include "control/recording.h"
#include "ring/futex.h"
#include "ring/layout.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_CROWDED_HUBS = 8,
};

static bool is_own_hub(const struct shmid_ds *status, size_t size)
{
    return status->shm_segsz == size && status->shm_perm.cuid == geteuid() &&
           !(status->shm_perm.mode & 077);
}

/* NULL unless it is a hub of that size which only this user can reach. */
static struct hub *hub_attach(int id, size_t size)
{
    struct shmid_ds status;
    struct hub *hub = id < 0 ? NULL : segment_attach(id, 0, &status);

    if (hub && !is_own_hub(&status, size)) {
        shmdt(hub);
        return NULL;
    }
    return hub;
}

struct hub *hub_of_recorder(uint64_t recording, struct shmid_ds *status)
{
    struct hub *hub = segment_attach(recording_token_unpack(recording).hub, 0, status);

    /* The recorder may be long gone, and its id given to another segment. */
    if (hub && (status->shm_segsz != HUB_RECORDER_SIZE || hub->recording != recording)) {
        shmdt(hub);
        errno = EINVAL;
        return NULL;
    }
    return hub;
}

/* A hub whose maker has not yet said what it is for goes to whoever says so first. */
static bool claim(uint64_t *purpose, uint64_t own)
{
    uint64_t found = 0;

    return __atomic_compare_exchange_n(purpose, &found, own, false, __ATOMIC_SEQ_CST,
                                       __ATOMIC_SEQ_CST) ||
           found == own;
}

struct hub_search {
    uint64_t home, recording;
    unsigned crowded; /* hubs that it has passed over */
};

/*
 * Nothing ever leaves a catalog. So newcomers avoid a hub whose catalog is filling up, and it goes
 * with the last of its programs.
 */
static struct hub *admit(struct hub *hub, struct hub_search *search)
{
    if (!hub)
        return NULL;
    if ((search->recording ? claim(&hub->recording, search->recording)
                           : claim(&hub->home, search->home)) &&
        (!catalog_is_half_full(&hub->catalog) || ++search->crowded > MOST_CROWDED_HUBS)) {
        claim(&hub->home, search->home);
        return hub;
    }
    shmdt(hub);
    return NULL;
}

struct hub *hub_join(uint64_t home, uint64_t recording, int *id)
{
    const size_t size = recording ? HUB_RECORDER_SIZE : HUB_SHARED_SIZE;
    struct hub_search search = {home, recording, 0};
    struct hub *hub = admit(hub_attach(*id, size), &search);

    for (struct segment_scan scan = {0}; !hub && segment_scan_next(&scan);) {
        if (!is_own_hub(&scan.status, size))
            continue;
        *id = scan.id;
        hub = admit(hub_attach(*id, size), &search);
        /* In case its maker was killed just before doing this. */
        if (hub)
            shmctl(*id, IPC_RMID, NULL);
    }
    while (!hub) {
        hub = segment_create(IPC_PRIVATE, size, 0600, false, id);
        if (!hub)
            break;
        hub = admit(hub, &search);
    }
    return hub;
}

uint32_t *hub_take_spare_gate(struct hub *hub)
{
    uint32_t index = LOAD(&hub->spare_gates_taken, RELAXED);

    if (index < HUB_SPARE_GATES)
        index = __atomic_fetch_add(&hub->spare_gates_taken, 1, __ATOMIC_SEQ_CST);

    uint32_t *const gate = &hub->spare_gates[index < HUB_SPARE_GATES ? index : HUB_SPARE_GATES];
    __atomic_compare_exchange_n(gate, &(uint32_t){0}, GATE_NEWBORN, false, __ATOMIC_RELAXED,
                                __ATOMIC_RELAXED);
    return gate;
}

uint32_t hub_publish(struct hub *hub, unsigned owner, uint64_t word)
{
    STORE(&hub->rules[owner], word, SEQ_CST);

    /* In the range that neither a closed gate, a newborn one nor an unregistered site uses. */
    const uint32_t token = (__atomic_add_fetch(&hub->changes, 1, __ATOMIC_SEQ_CST) & INT32_MAX) + 2;
    const uint32_t count = catalog_count(&hub->catalog);

    for (uint32_t id = 0; id < count; id++)
        STORE(&hub->gates[id], token, RELEASE);

    const uint32_t spares = LOAD(&hub->spare_gates_taken, SEQ_CST);
    for (uint32_t index = 0; spares && index <= spares && index <= HUB_SPARE_GATES; index++)
        STORE(&hub->spare_gates[index], token, RELEASE);
    /* Again, because those who wait for a change then look at the gates. */
    futex_ring(&hub->changes);
    return LOAD(&hub->changes, SEQ_CST);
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
        hint.hub = (int)read_digits(&rest, 10);
    if (*rest++ == ':')
        hint.ipc_namespace = read_digits(&rest, 10);
    return hint;
}
