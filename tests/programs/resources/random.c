/*
 * random SEED: threads allocate, reallocate, hand on and free blocks, under locks of every kind
 * that they contend for. Prints what each function allocated and kept, and what each lock cost.
 */
#include "truth.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    THREADS = 4,
    STEPS = 3000,
    SLOTS = 16,
    SITES = 4,
    LOCKS = 4,
};

/* Blocks of one arena that are too large for a thread's cache pass from thread to thread. */
#define SIZE(random) (1100 + (size_t)rand_r(random) % 4 * 700)

static struct slot {
    pthread_mutex_t guard;
    void *block;
    size_t size;
    int site;
} slots[SLOTS];

static struct {
    atomic_long calls, bytes, unfreed;
} sites[SITES];

static void note(struct slot *slot, int site, size_t size)
{
    sites[slot->site].unfreed -= slot->size;
    slot->site = site;
    slot->size = size;
    sites[site].calls += size != 0;
    sites[site].bytes += size;
    sites[site].unfreed += size;
}

#define SITE(number, statement)                                                         \
    __attribute__((noinline)) static void site_##number(struct slot *slot, size_t size) \
    {                                                                                   \
        statement;                                                                      \
        note(slot, number, size);                                                       \
    }
SITE(0, (free(slot->block), slot->block = malloc(size)))
SITE(1, (free(slot->block), slot->block = calloc(1, size)))
SITE(2, slot->block = realloc(slot->block, size))
SITE(3, (free(slot->block), slot->block = aligned_alloc(64, size)))

static pthread_mutex_t lock_0;
static pthread_rwlock_t lock_1;
static pthread_spinlock_t lock_2;
static sem_t lock_3;

static struct {
    atomic_long taken, most;
} costs[LOCKS];

static void use_lock(unsigned *random)
{
    const int which = rand_r(random) % LOCKS, shares = which == 1 && rand_r(random) % 2;
    const int64_t start = now();

    if (which == 0)
        pthread_mutex_lock(&lock_0);
    else if (which == 1)
        (shares ? pthread_rwlock_rdlock : pthread_rwlock_wrlock)(&lock_1);
    else if (which == 2)
        pthread_spin_lock(&lock_2);
    else
        sem_wait(&lock_3);
    costs[which].most += now() - start;
    costs[which].taken++;
    if (which != 2 && rand_r(random) % 100 == 0)
        usleep(200);
    if (which == 0)
        pthread_mutex_unlock(&lock_0);
    else if (which == 1)
        pthread_rwlock_unlock(&lock_1);
    else if (which == 2)
        pthread_spin_unlock(&lock_2);
    else
        sem_post(&lock_3);
}

static void *work(void *seed)
{
    static void (*const ways[SITES])(struct slot *, size_t) = {site_0, site_1, site_2, site_3};
    unsigned random = (uintptr_t)seed;

    for (int step = 0; step < STEPS; step++) {
        struct slot *slot = &slots[rand_r(&random) % SLOTS];

        if (pthread_mutex_trylock(&slot->guard) == 0) {
            ways[rand_r(&random) % 2 ? 2 : rand_r(&random) % SITES](slot, SIZE(&random));
            pthread_mutex_unlock(&slot->guard);
        }
        if (rand_r(&random) % 2)
            use_lock(&random);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[THREADS];

    pthread_spin_init(&lock_2, 0);
    sem_init(&lock_3, 0, 1);
    for (uintptr_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, (void *)(atoi(argv[argc - 1]) * THREADS + i));
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < SITES; i++)
        printf("[\"site_%d\", %ld, %ld, %ld]\n", i, sites[i].calls, sites[i].bytes,
               sites[i].unfreed);
    for (int i = 0; i < LOCKS; i++)
        printf("[\"lock_%d\", %ld, %ld]\n", i, costs[i].taken, costs[i].most);
    return 0;
}
