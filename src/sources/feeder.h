/* The threads by which a source reads from the kernel. */
#pragma once

#include <pthread.h>
#include <signal.h>

/* The thread takes no signal. Gives 0 or an errno. */
static inline int feeder_start(pthread_t *thread, void *(*run)(void *), void *argument,
                               const char *name)
{
    sigset_t all, before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    const int number = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!number)
        pthread_setname_np(*thread, name);
    return number;
}
