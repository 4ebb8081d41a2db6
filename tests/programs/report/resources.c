/* Leaks at one line, frees at another, and makes one thread wait for a mutex once. */
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER;
static void *volatile block;

__attribute__((noinline)) static void leak(void)
{
    block = malloc(1000);
}

__attribute__((noinline)) static void borrow(void)
{
    block = calloc(3, 100);
    free(block);
}

static void *latecomer(void *unused)
{
    pthread_mutex_lock(&ledger);
    pthread_mutex_unlock(&ledger);
    return unused;
}

int main(void)
{
    pthread_t thread;

    for (int i = 0; i < 7; i++) {
        leak();
        borrow();
    }
    pthread_mutex_lock(&ledger);
    pthread_create(&thread, NULL, latecomer, NULL);
    /* glibc sets the word to 2 when a thread waits. */
    while (__atomic_load_n(&ledger.__data.__lock, __ATOMIC_RELAXED) != 2)
        sched_yield();
    pthread_mutex_unlock(&ledger);
    return pthread_join(thread, NULL);
}
