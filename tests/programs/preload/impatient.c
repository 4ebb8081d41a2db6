/* A library whose constructor waits for a thread, while the loader holds its lock. */
#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t mutex;
static pthread_cond_t ready;
static void *volatile block;

static void *start_up(void *unused)
{
    pthread_mutex_lock(&mutex);
    block = valloc(1);
    pthread_cond_broadcast(&ready);
    pthread_mutex_unlock(&mutex);
    return unused;
}

__attribute__((constructor)) static void start(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, start_up, NULL);
    pthread_join(thread, NULL);
}
