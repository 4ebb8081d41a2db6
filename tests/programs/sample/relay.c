/* Beside 200 idle threads, one works for a moment, starts its successor and ends, for ever. */
#include "work.h"

#include <pthread.h>
#include <unistd.h>

static void start(void *(*run)(void *))
{
    pthread_t thread;

    pthread_create(&thread, NULL, run, NULL);
    pthread_detach(thread);
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

APART static void *run_leg(void *unused)
{
    work_for(5000);
    start(run_leg);
    return unused;
}

int main(void)
{
    for (int count = 0; count < 200; count++)
        start(idle);
    start(run_leg);
    pause();
}
