/*
 * The slow program of docs/tutorial.md: workers take orders, and price them in another currency.
 * It knows nothing of Sillage. Its sleeps stand for the network.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

enum {
    WORKERS = 4,
    ORDERS_EACH = 500
};

static pthread_rwlock_t rate_lock = PTHREAD_RWLOCK_INITIALIZER;
static double rate = 1;
static atomic_bool closing;
static atomic_long takings;

static double download_rate(void)
{
    usleep(100000);
    return 1.25;
}

static void refresh_rate(void)
{
    pthread_rwlock_wrlock(&rate_lock);
    const double latest = download_rate();
    rate = latest;
    pthread_rwlock_unlock(&rate_lock);
}

static void *refresher(void *unused)
{
    while (!closing) {
        refresh_rate();
        usleep(10000);
    }
    return unused;
}

static long receive_order(int number)
{
    usleep(200);
    return 100 + number;
}

static long convert(long cents)
{
    pthread_rwlock_rdlock(&rate_lock);
    const double converted = (double)cents * rate;
    pthread_rwlock_unlock(&rate_lock);
    return (long)converted;
}

static void handle_order(int number)
{
    takings += convert(receive_order(number));
}

static void *worker(void *unused)
{
    for (int number = 0; number < ORDERS_EACH; number++)
        handle_order(number);
    return unused;
}

int main(void)
{
    pthread_t background, workers[WORKERS];

    if (pthread_create(&background, NULL, refresher, NULL) != 0)
        return 1;
    for (int i = 0; i < WORKERS; i++) {
        if (pthread_create(&workers[i], NULL, worker, NULL) != 0)
            return 1;
    }
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
    closing = true;
    pthread_join(background, NULL);
    printf("Handled %d orders.\n", WORKERS * ORDERS_EACH);
    return 0;
}
