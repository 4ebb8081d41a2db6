#include "control/hub.h"

#include "ring/futex.h"
#include "ring/layout.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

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

struct hub *hub_of_recorder(void)
{
    const char *text = secure_getenv(HUB_VARIABLE);
    char *rest = NULL;
    struct hub *hub = text ? hub_attach((int)strtol(text, &rest, 10), HUB_RECORDER_SIZE) : NULL;

    /* The recorder may be long gone, and its id given to another's hub. */
    if (hub && (*rest != ':' || strtoull(rest + 1, NULL, 16) != hub->nonce)) {
        shmdt(hub);
        return NULL;
    }
    return hub;
}

/* A hub whose maker has not yet said which home it is for goes to whoever says so first. */
static struct hub *claim(struct hub *hub, uint64_t home)
{
    uint64_t found = 0;

    if (!hub ||
        __atomic_compare_exchange_n(&hub->home, &found, home, false, __ATOMIC_SEQ_CST,
                                    __ATOMIC_SEQ_CST) ||
        found == home)
        return hub;
    shmdt(hub);
    return NULL;
}

struct hub *hub_join(uint64_t home, int *id)
{
    struct hub *hub = claim(hub_attach(*id, HUB_SHARED_SIZE), home);

    for (struct segment_scan scan = {0}; !hub && segment_scan_next(&scan);) {
        if (!is_own_hub(&scan.status, HUB_SHARED_SIZE))
            continue;
        *id = scan.id;
        hub = claim(hub_attach(*id, HUB_SHARED_SIZE), home);
        /* In case its maker was killed just before doing this. */
        if (hub)
            shmctl(*id, IPC_RMID, NULL);
    }
    while (!hub) {
        hub = segment_create(IPC_PRIVATE, HUB_SHARED_SIZE, 0600, false, id);
        if (!hub)
            break;
        hub = claim(hub, home);
    }
    return hub;
}

long hub_publish(struct hub *hub, unsigned owner, uint64_t word)
{
    STORE(&hub->rules[owner], word, SEQ_CST);

    /* In the range that neither a closed gate, a newborn one nor an unregistered site uses. */
    const uint32_t token = (__atomic_add_fetch(&hub->changes, 1, __ATOMIC_SEQ_CST) & INT32_MAX) + 2;
    const uint32_t count = catalog_count(&hub->catalog);

    for (uint32_t id = 0; id < count; id++)
        STORE(&hub->gates[id], token, RELEASE);
    STORE(&hub->gates[CATALOG_CAPACITY], token, RELEASE);
    /* Again, because those who wait for a change then look at the gates. */
    return futex_ring(&hub->changes);
}

struct hint hint_read(const char *run_directory)
{
    char path[PATH_MAX], text[64] = "", *rest;

    if (snprintf(path, sizeof path, "%s/" HINT_NAME, run_directory) >= (int)sizeof path ||
        readlink(path, text, sizeof text - 1) < 0)
        return (struct hint){0, -1};

    const uint64_t rules = strtoull(text, &rest, 16);
    return (struct hint){rules, *rest == ':' ? (int)strtol(rest + 1, NULL, 10) : -1};
}
