/*
 * family PLUGIN: works for 100 ms each in a thread, a signal handler, a plug-in that it deletes, a
 * child, and the program that the child's second thread runs.
 */
#include "work.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EACH_US = 100000
};

APART static void *in_thread(void *unused)
{
    pthread_setname_np(pthread_self(), "helper");
    work_for(EACH_US);
    return unused;
}

APART static void in_handler(int number)
{
    (void)number;
    work_for(EACH_US);
}

APART static void interrupted(void)
{
    signal(SIGUSR1, in_handler);
    raise(SIGUSR1);
    STAY();
}

APART static void in_child(void)
{
    work_for(EACH_US);
}

APART static void after_exec(void)
{
    work_for(EACH_US);
}

static void *run_again(void *path)
{
    execl(path, path, NULL);
    _exit(1);
}

int main(int argc, char **argv)
{
    pthread_t thread;
    int status;

    if (argc == 1) {
        after_exec();
        return 0;
    }
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
    interrupted();

    void *plugin = dlopen(argv[1], RTLD_NOW);
    ((void (*)(void))dlsym(plugin, "in_plugin"))();
    dlclose(plugin);
    if (!fork()) {
        in_child();
        pthread_create(&thread, NULL, run_again, argv[0]);
        pause();
    }
    wait(&status);
    unlink(argv[1]);
    return status;
}
