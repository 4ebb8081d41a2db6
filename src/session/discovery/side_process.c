#include "session/discovery/side_process.h"

#include "base/alloc.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum {
    STACK_SIZE = 128 << 10
};

struct errand {
    int users, namespace;
    int (*function)(void *);
    void *argument;
    int result;
};

static int run(void *argument)
{
    struct errand *errand = argument;
    const bool has_entered = (errand->users < 0 || setns(errand->users, CLONE_NEWUSER) == 0) &&
                             (errand->namespace < 0 || setns(errand->namespace, 0) == 0);

    errand->result = has_entered ? errand->function(errand->argument) : errno;
    return 0;
}

int side_process_run(int users, int namespace, int (*function)(void *), void *argument)
{
    AUTO_FREE char *stack = reallocate(NULL, STACK_SIZE, 1);
    struct errand errand = {users, namespace, function, argument, ECANCELED};
    /* It has all of our memory, which that user namespace's root could otherwise read. */
    const bool must_hide = users >= 0 && prctl(PR_GET_DUMPABLE) == 1 && !prctl(PR_SET_DUMPABLE, 0);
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
    if (must_hide)
        prctl(PR_SET_DUMPABLE, 1);
    return errand.result;
}
