/* Runs plugin.c, as it was linked or else by loading it three times from its own search path. */
#include "counted.h"

#include <dlfcn.h>

#ifdef LINKED
void plugin_run(int steps);

int main(void)
{
    for (int round = 0; round < 3; round++)
        plugin_run(10);
    return 0;
}
#else
/* This is a tail call, so dlopen() sees this function's return address. */
KEPT void *load(const char *name)
{
    return dlopen(name, RTLD_LAZY);
}

int main(void)
{
    for (int round = 0; round < 3; round++) {
        void *plugin = load("libplugin.so");

        CHECK(plugin);
        ((void (*)(int))dlsym(plugin, "plugin_run"))(10);
        dlclose(plugin);
    }
    return 0;
}
#endif
