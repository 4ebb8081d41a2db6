/* Runs each plug-in often enough for its stack to be remembered, unloads it, and prints where it
 * was. */
#include "path.h"

#include <dlfcn.h>
#include <stdio.h>

FRAME int main(int argc, char **argv)
{
    ENTER(NULL);

    tell_path("host", &here);
    for (int at = 1; at < argc; at++) {
        void *plugin = dlopen(argv[at], RTLD_NOW);
        void (*run)(const struct path *) = *(void **)dlsym(plugin, "run");

        for (volatile int round = 0; round < 20; round = round + 1)
            run(&here);
        printf("%p\n", (void *)run);
        dlclose(plugin);
    }
    return 0;
}
