/*
 * Allocates through one wrapper from several paths, so that the peak, the leak and the most bytes
 * each belong to another. Then one thread waits for a lock that another took, each by a wrapper.
 */
#include "frame.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void *volatile blocks[100];

static FRAME void in_wrapper(size_t slot, size_t size)
{
    blocks[slot] = malloc(size);
}

#define PHASE(name, first, count, size, then)                  \
    static FRAME void name(void)                               \
    {                                                          \
        for (volatile int at = 0; at < (count); at = at + 1) { \
            in_wrapper((first) + at, size);                    \
            then;                                              \
        }                                                      \
    }

PHASE(in_early, 0, 10, 50000, )
PHASE(in_cache, 10, 3, 10000, )
PHASE(in_spike, 20, 8, 100000, )
PHASE(in_churn, 30, 50, 70000, free(blocks[30 + at]))
PHASE(in_leak, 90, 5, 1000, )

static void release(int first, int count)
{
    while (count--)
        free(blocks[first + count]);
}

static FRAME void in_lock(void)
{
    pthread_mutex_lock(&mutex);
    __asm__ volatile("");
}

static FRAME void *in_waiter(void *unused)
{
    in_lock();
    pthread_mutex_unlock(&mutex);
    return unused;
}

static FRAME void in_holder(void)
{
    pthread_t thread;

    in_lock();
    pthread_create(&thread, NULL, in_waiter, NULL);
    while (__atomic_load_n(&mutex.__data.__lock, __ATOMIC_RELAXED) < 2)
        usleep(1000);
    pthread_mutex_unlock(&mutex);
    pthread_join(thread, NULL);
    __asm__ volatile("");
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "locks") == 0) {
        in_holder();
        return 0;
    }
    in_early();
    release(0, 10);
    in_cache();
    in_spike();
    release(20, 8);
    in_churn();
    release(10, 3);
    in_leak();
    if (argc > 1 && !fork()) {
        in_early();
        execl(argv[0], argv[0], NULL);
    }
    wait(NULL);
    return 0;
}
