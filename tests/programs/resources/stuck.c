/* Leaves threads waiting for good, in the way that the first argument names, and is killed. */
#include "truth.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

static pthread_mutex_t left, right, scratch;
static pthread_rwlock_t table;
static pthread_cond_t never;
static atomic_int tids[2], holding;
static pthread_t threads[2];
static const char *way;

static int is(const char *name)
{
    return strcmp(way, name) == 0;
}

static void meet(int self)
{
    for (holding++; holding < 2;)
        usleep(100);
    /* Pushes the events that show who holds what out of a small buffer. */
    for (int i = 0; self == 0 && is("overwritten") && i < 20000; i++) {
        pthread_mutex_lock(&scratch);
        pthread_mutex_unlock(&scratch);
    }
    for (holding++; holding < 4;)
        usleep(100);
    tids[self] = gettid();
}

static void *first(void *unused)
{
    const struct timespec later = in_ms(CLOCK_REALTIME, 600000);

    pthread_mutex_lock(&left);
    meet(0);
    if (is("timed"))
        pthread_mutex_timedlock(&right, &later);
    else if (is("reader"))
        pthread_rwlock_wrlock(&table);
    else if (is("join"))
        pthread_join(threads[1], NULL);
    else if (is("self"))
        pthread_mutex_lock(&left);
    else if (is("idle"))
        pthread_cond_wait(&never, &left);
    else if (is("asleep"))
        pause();
    else
        pthread_mutex_lock(&right);
    return unused;
}

static void *second(void *unused)
{
    pthread_mutex_lock(&right);
    pthread_rwlock_rdlock(&table);
    meet(1);
    if (is("idle"))
        pause();
    pthread_mutex_lock(&left);
    return unused;
}

int main(int argc, char **argv)
{
    way = argv[argc - 1];
    pthread_create(&threads[1], NULL, second, NULL);
    pthread_create(&threads[0], NULL, first, NULL);
    for (int i = 0; i < 2; i++) {
        while (!tids[i])
            usleep(100);
        until_asleep(tids[i]);
    }

    const int64_t start = now();
    usleep(30000);
    printf("[%d, %d, %lld]\n", tids[0], tids[1], (long long)(now() - start));
    fflush(stdout);
    return is("idle") ? 0 : raise(SIGKILL);
}
