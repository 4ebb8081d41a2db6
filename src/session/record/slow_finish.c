#include "session/record/slow_finish.h"

#include "session/drain/drain.h"

#include <signal.h>
#include <time.h>

enum {
    PATIENCE_SECONDS = 5
};

static void *watch(void *argument)
{
    struct slow_finish *finish = argument;
    struct timespec deadline;
    sigset_t endings;

    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += PATIENCE_SECONDS;
    while (sem_clockwait(&finish->is_over, CLOCK_MONOTONIC, &deadline) != 0) {
        if (errno == EINTR)
            continue;
        error_warn(error_remedy(error_new("The trace is still being written to %s", finish->folder),
                                "Ctrl-C leaves that to a process in the background."));
        sigemptyset(&endings);
        sigaddset(&endings, SIGINT);
        sigaddset(&endings, SIGTERM);
        pthread_sigmask(SIG_UNBLOCK, &endings, NULL);
        while (sem_wait(&finish->is_over) != 0) {
        }
        break;
    }
    return NULL;
}

void slow_finish_begin(struct slow_finish *finish, const char *folder)
{
    finish->folder = folder;
    sem_init(&finish->is_over, 0, 0);
    finish->has_thread = start_quiet_thread(&finish->thread, watch, finish) == 0;
}

void slow_finish_end(struct slow_finish *finish)
{
    if (!finish->has_thread)
        return;
    sem_post(&finish->is_over);
    pthread_join(finish->thread, NULL);
    finish->has_thread = false;
}
