/* Names its threads in every way, before and after their first events, and prints their ids. */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef WITHOUT_EVENTS
#define say() free(getcwd(NULL, 0))
#else
#include <sillage.h>
#define say() sillage_event(app, here)
#endif

static sem_t has_spoken, is_named;

static void *work(void *way)
{
    if (way == (void *)0)
        pthread_setname_np(pthread_self(), "early");
    say();
    if (way == (void *)1)
        pthread_setname_np(pthread_self(), "late");
    if (way == (void *)2)
        prctl(PR_SET_NAME, "by \"prctl\"");
    sem_post(&has_spoken);
    sem_wait(&is_named);

    char name[16];
    prctl(PR_GET_NAME, name);
    printf("%d %s\n", gettid(), name);
    return NULL;
}

int main(void)
{
    sem_init(&has_spoken, 0, 0);
    sem_init(&is_named, 0, 0);
    for (long way = 0; way < 5; way++) {
        pthread_t thread;

        pthread_create(&thread, NULL, work, (void *)way);
        sem_wait(&has_spoken);
        if (way == 3 && pthread_setname_np(thread, "by its parent"))
            return 1;
        if (!pthread_setname_np(thread, "longer than the kernel allows"))
            return 2;
        sem_post(&is_named);
        pthread_join(thread, NULL);
    }
    return 0;
}
