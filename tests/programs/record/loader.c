/* Not linked with Sillage. Two threads load, call and unload the plugins that they are given. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

static char **paths;

static void *cycle(void *writer)
{
    for (long number = 0; number < 200; number++) {
        void *plugin = dlopen(paths[number % 2], RTLD_NOW);
        void (*emit)(int, long) = plugin ? dlsym(plugin, "plugin_emit") : NULL;

        if (!emit)
            exit(1);
        emit((int)(intptr_t)writer, number);
        dlclose(plugin);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t other;

    (void)argc;
    paths = argv + 1;
    pthread_create(&other, NULL, cycle, (void *)1);
    cycle(NULL);
    return pthread_join(other, NULL);
}
