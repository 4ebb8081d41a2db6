#include "session/discovery/side_process.h"

#include "base/alloc.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>

enum {
    STACK_SIZE = 128 << 10
};

struct errand {
    int (*function)(void *);
    void *argument;
    int result;
};

static int run(void *argument)
{
    struct errand *errand = argument;

    errand->result = errand->function(errand->argument);
    return 0;
}

int side_process_run(int (*function)(void *), void *argument)
{
    AUTO_FREE char *stack = reallocate(NULL, STACK_SIZE, 1);
    struct errand errand = {function, argument, ECANCELED};
    sigset_t all, before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    /* It sends no signal when it ends, so no other wait() takes it for a child of its own. */
    const pid_t pid = clone(run, stack + STACK_SIZE, CLONE_VM | CLONE_VFORK | CLONE_FILES, &errand);
    if (pid < 0)
        errand.result = errno;
    else
        waitpid(pid, NULL, __WCLONE);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return errand.result;
}
