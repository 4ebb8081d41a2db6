#include "shared/home.h"

#include "base/hash.h"
#include "shared/digits.h"
#include "shared/segment.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LONGEST_PARENT = PATH_MAX - 64
};

static bool settle_in(struct home *home, const char *parent, const char *name, bool must_own)
{
    struct stat status = {0};

    if (!parent || !*parent)
        return false;
    if ((stat(parent, &status) != 0 || status.st_uid != geteuid()) && must_own)
        return false;
    /* One that is cut short does not exist, so the daemon says that it can't be made. */
    stpcpy(stpcpy(mempcpy(home->run_directory, parent, strnlen(parent, LONGEST_PARENT)), "/"),
           name);

    const uint64_t place[] = {status.st_dev, status.st_ino, (uint8_t)name[0]};
    home->identity = hash_bytes(place, sizeof place);
    return true;
}

static void find_shared_part(struct home *home, const char *first_choice)
{
    char private_name[32];

    if (settle_in(home, first_choice, ".sillage", false) ||
        settle_in(home, secure_getenv("LTTNG_RUNDIR"), ".sillage", false) ||
        settle_in(home, secure_getenv("LTTNG_HOME"), ".sillage", false) ||
        (geteuid() == 0 && settle_in(home, "/run", "sillage", true)) ||
        settle_in(home, secure_getenv("HOME"), ".sillage", true))
        return;
    write_decimal(stpcpy(private_name, "sillage-"), geteuid());
    settle_in(home, "/tmp", private_name, false);
}

static void find(struct home *home, const char *first_choice)
{
    find_shared_part(home, first_choice);
    home->ipc_namespace = own_ipc_namespace();
    home->shared_length = strlen(home->run_directory);
    if (home_is_system(home))
        return;

    char *const end = home->run_directory + home->shared_length;
    write_decimal(stpcpy(end, "/" HOME_OF_NAMESPACE_PREFIX), home->ipc_namespace);
    if (stat(home->run_directory, &(struct stat){0}) != 0)
        *end = 0;
}

void home_find(struct home *home)
{
    find(home, NULL);
}

void home_find_for_program(struct home *home)
{
    find(home, secure_getenv("LTTNG_UST_APP_PATH"));
}

uint64_t home_identity_in(const char *parent)
{
    struct home home = {0};

    settle_in(&home, parent, ".sillage", false);
    return home.identity;
}
