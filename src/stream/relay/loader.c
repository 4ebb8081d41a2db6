/* Loads the module that sends to a relay, when it is first needed. */
#include "stream/relay/sender.h"

#include <dirent.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

DEFINE_CLEANUP(DIR *, closedir)

static char path[PATH_MAX];
/* It is never unloaded, as its threads may outlive every store. Two may load it at once. */
static const struct sender_module *_Atomic module;

static struct error *load(void)
{
    if (module)
        return NULL;

    void *library = dlopen(path, RTLD_NOW);
    const struct sender_module *found = library ? dlsym(library, "sillage_sender_module") : NULL;

    if (!found)
        return error_remedy(error_new("Cannot load what sends to a relay: %s", dlerror()),
                            "Install Sillage and OpenSSL 3 again.");
    if (strcmp(found->release, SILLAGE_RELEASE) != 0)
        return error_remedy(error_new("Sillage was upgraded while this daemon ran"),
                            "End it with SIGKILL. The next daemon takes over its sessions.");
    module = found;
    return NULL;
}

static struct error *open_store(const struct remote_target *target, struct store **store)
{
    return load() ?: module->kind.open(target, store);
}

static void deliver_leftovers(const char *folder, const string_vector *kept)
{
    AUTO(closedir) DIR *listing = opendir(folder);
    const struct dirent *entry = NULL;

    while (listing && (entry = readdir(listing)) && entry->d_name[0] == '.')
        continue;
    if (entry)
        error_warn(load());
    if (entry && module)
        module->kind.deliver_leftovers(folder, kept);
}

const struct remote_kind *sender_on_demand(const char *module_path)
{
    static const struct remote_kind kind = {open_store, deliver_leftovers};

    snprintf(path, sizeof path, "%s", module_path);
    return &kind;
}
