/* One job, which a second thread works on once the first has let go of a lock. */
#include <pthread.h>
#include <sillage.h>
#include <stdbool.h>
#include <unistd.h>

enum colour {
    RED,
    GREEN
};
static const struct sillage_enumerator colours[] = {sillage_label(RED), sillage_label(GREEN)};

static pthread_mutex_t door = PTHREAD_MUTEX_INITIALIZER;

static void *work(void *unused)
{
    sillage_span(app, work, sillage_enum(colour, GREEN, colours), sillage_bool(urgent, true));

    sillage_flow(app, job, 7);
    pthread_mutex_lock(&door);
    pthread_mutex_unlock(&door);
    return unused;
}

int main(void)
{
    pthread_t worker;

    sillage_async_begin(app, job, 7);
    pthread_mutex_lock(&door);
    pthread_create(&worker, NULL, work, NULL);
    /* glibc's word is 2 once a thread waits. */
    while (__atomic_load_n(&door.__data.__lock, __ATOMIC_RELAXED) != 2)
        usleep(100);
    usleep(2000);
    pthread_mutex_unlock(&door);
    pthread_join(worker, NULL);
    sillage_async_end(app, job, 7);
    return 0;
}
