/* loader PROVIDER COPY: loads and unloads a provider for tracepoints with dynamic linkage. */
#define TRACEPOINT_DEFINE
#define TRACEPOINT_PROBE_DYNAMIC_LINKAGE
#include "tick.h"

#include <pthread.h>
#include <sched.h>

static int evaluated;
static _Atomic int finished, spins;

static void step(const char *phase)
{
    tracepoint(tick, step, phase, ++evaluated);
}

static void *load(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);

    assert(library);
    return library;
}

static void *spin(void *unused)
{
    while (!finished) {
        tracepoint(tick, step, "spin", 0);
        if (++spins % 64 == 0)
            sched_yield();
    }
    return unused;
}

int main(int count, char **words)
{
    pthread_t threads[3];

    assert(count == 3);
    step("before");
    void *provider = load(words[1]);
    step("loaded");
    void *copy = load(words[2]);
    step("twice");
    dlclose(provider);
    assert(!dlopen(words[1], RTLD_NOW | RTLD_NOLOAD));
    step("copy");
    dlclose(copy);
    step("unloaded");

    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, spin, NULL);
    for (int round = 0; round < 30; round++) {
        provider = load(words[1]);
        step("again");
        for (int seen = spins; spins - seen < 10;)
            sched_yield();
        dlclose(provider);
    }
    finished = 1;
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    printf("%d\n", evaluated);
    return 0;
}
