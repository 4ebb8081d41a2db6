#include "control/home.h"

#include "control/hash.h"
#include "control/segment.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool settle_in(struct home *home, const char *parent, const char *name, bool must_own)
{
    struct stat status = {0};

    if (!parent || !*parent)
        return false;
    if ((stat(parent, &status) != 0 || status.st_uid != geteuid()) && must_own)
        return false;
    snprintf(home->run_directory, sizeof home->run_directory, "%s/%s", parent, name);

    const uint64_t place[] = {status.st_dev, status.st_ino, (uint8_t)name[0]};
    home->identity = hash_bytes(place, sizeof place);
    return true;
}

static void find_shared_part(struct home *home)
{
    char private_name[32];

    if (settle_in(home, secure_getenv("LTTNG_HOME"), ".sillage", false) ||
        (geteuid() == 0 && settle_in(home, "/run", "sillage", true)) ||
        settle_in(home, secure_getenv("HOME"), ".sillage", true))
        return;
    snprintf(private_name, sizeof private_name, "sillage-%u", geteuid());
    settle_in(home, "/tmp", private_name, false);
}

void home_find(struct home *home)
{
    find_shared_part(home);
    home->ipc_namespace = own_ipc_namespace();
    home->shared_length = strlen(home->run_directory);
    if (home_is_system(home))
        return;

    char *const end = home->run_directory + home->shared_length;
    snprintf(end, sizeof home->run_directory - home->shared_length, "/" HOME_OF_NAMESPACE,
             home->ipc_namespace);
    if (stat(home->run_directory, &(struct stat){0}) != 0)
        *end = 0;
}
