/* Calls functions a known number of times, in the way that its first argument names. */
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile int sink;
static jmp_buf landing;

static void leaf(void)
{
    sink++;
}

static int fibonacci(int n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static void *worker(void *unused)
{
    for (int i = 0; i < 100; i++)
        leaf();
    return unused;
}

static void dive(int depth)
{
    if (!depth)
        longjmp(landing, 1);
    if (depth > 0)
        dive(depth - 1);
}

static void catcher(void)
{
    if (!setjmp(landing))
        dive(3);
}

static void use_plugin(const char *path, const char *name)
{
    void *plugin = dlopen(path, RTLD_NOW);

    ((void (*)(void))dlsym(plugin, name))();
    dlclose(plugin);
}

static void in_child(void)
{
    leaf();
}

int main(int argc, char **argv)
{
    const char *way = argc > 1 ? argv[1] : "";
    pthread_t threads[3];

    if (strcmp(way, "threads") == 0) {
        for (int i = 0; i < 3; i++)
            pthread_create(&threads[i], NULL, worker, NULL);
        for (int i = 0; i < 3; i++)
            pthread_join(threads[i], NULL);
    } else if (strcmp(way, "jump") == 0) {
        for (int i = 0; i < 5; i++)
            catcher();
        leaf();
    } else if (strcmp(way, "plugins") == 0) {
        for (int i = 2; i + 1 < argc; i += 2)
            use_plugin(argv[i], argv[i + 1]);
    } else if (strcmp(way, "fork") == 0) {
        if (fork() == 0)
            in_child();
        wait(NULL);
    } else if (strcmp(way, "steps") == 0) {
        for (int n; scanf("%d", &n) == 1;)
            dprintf(STDOUT_FILENO, "%d\n", fibonacci(n));
    } else if (strcmp(way, "exec") == 0) {
        execv(argv[2], argv + 2);
    } else {
        sink = fibonacci(atoi(way));
    }
    return 0;
}
