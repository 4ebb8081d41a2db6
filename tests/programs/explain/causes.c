/* Serves requests, and makes number 7 slow in the way that its argument names. */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <sillage.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    REQUESTS = 12,
    SLOW_ID = 7,
    DELAY_US = 400000,
};

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t reply_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t replied = PTHREAD_COND_INITIALIZER;
static int latest_reply = -1;
static sem_t ready;
static int requests[2], replies[2];
static atomic_bool is_over;

static void send_number(const int *pipe, int number)
{
    if (write(pipe[1], &number, sizeof number) != sizeof number)
        abort();
}

static int receive_number(const int *pipe)
{
    int number;

    return read(pipe[0], &number, sizeof number) == sizeof number ? number : -1;
}

static long microseconds(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

__attribute__((noinline)) static void crunch(long duration)
{
    for (const long end = microseconds(CLOCK_THREAD_CPUTIME_ID) + duration;
         microseconds(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (volatile int turn = 0; turn < 20000; turn++) {
        }
}

static pthread_t start(void *(*function)(void *), const char *name)
{
    pthread_t thread;

    pthread_create(&thread, NULL, function, NULL);
    pthread_setname_np(thread, name);
    return thread;
}

static void slow_child(int id)
{
    sillage_span(app, request, sillage_int(id, id));
    {
        sillage_span(app, parse);
        usleep(1000);
    }
    sillage_span(app, query, sillage_string(table, "orders"));
    usleep(id == SLOW_ID ? DELAY_US : 500);
}

static void computation(int id)
{
    sillage_span(app, request, sillage_int(id, id));
    crunch(id == SLOW_ID ? DELAY_US / 4 : 200);
}

static void *rebuild(void *unused)
{
    pthread_mutex_lock(&cache_lock);
    {
        sillage_span(app, rebuild);
        sem_post(&ready);
        /* glibc's word is 2 once a thread waits. */
        while (__atomic_load_n(&cache_lock.__data.__lock, __ATOMIC_RELAXED) != 2)
            usleep(1000);
        usleep(DELAY_US);
    }
    pthread_mutex_unlock(&cache_lock);
    return unused;
}

static void held_lock(int id)
{
    if (id == SLOW_ID) {
        pthread_detach(start(rebuild, "janitor"));
        sem_wait(&ready);
    }
    sillage_span(app, request, sillage_int(id, id));
    pthread_mutex_lock(&cache_lock);
    pthread_mutex_unlock(&cache_lock);
}

/* Request 7 is sent while 6 is being served. */
static void *serve_queue(void *unused)
{
    for (int id; (id = receive_number(requests)) >= 0;) {
        {
            sillage_span(app, job);
            sillage_flow(app, request, id);
            if (id == SLOW_ID - 1)
                send_number(replies, id);
            usleep(id == SLOW_ID - 1 ? DELAY_US : 500);
        }
        send_number(replies, id);
    }
    return unused;
}

static void queue(int id)
{
    sillage_async_begin(app, request, id);
    send_number(requests, id);
    if (id == SLOW_ID) {
        receive_number(replies);
        sillage_async_end(app, request, SLOW_ID - 1);
    }
    receive_number(replies);
    if (id != SLOW_ID - 1)
        sillage_async_end(app, request, id);
}

static void *answer(void *unused)
{
    for (int id; (id = receive_number(requests)) >= 0;) {
        {
            sillage_span(app, lookup);
            usleep(id == SLOW_ID ? DELAY_US : 500);
        }
        pthread_mutex_lock(&reply_lock);
        latest_reply = id;
        pthread_cond_signal(&replied);
        pthread_mutex_unlock(&reply_lock);
        send_number(replies, id);
    }
    return unused;
}

static void condition(int id)
{
    sillage_span(app, request, sillage_int(id, id));
    pthread_mutex_lock(&reply_lock);
    send_number(requests, id);
    while (latest_reply != id)
        pthread_cond_wait(&replied, &reply_lock);
    pthread_mutex_unlock(&reply_lock);
}

static void slow_read(int id)
{
    sillage_span(app, request, sillage_int(id, id));
    send_number(requests, id);
    receive_number(replies);
}

static void *hog(void *unused)
{
    while (!is_over)
        crunch(1000);
    return unused;
}

static void starved(int id)
{
    pthread_t hogs[7];
    const int count = id == SLOW_ID ? sizeof hogs / sizeof *hogs : 0;
    cpu_set_t here;

    CPU_ZERO(&here);
    CPU_SET(sched_getcpu(), &here);
    sched_setaffinity(0, sizeof here, &here);
    for (int i = 0; i < count; i++)
        hogs[i] = start(hog, "hog");
    {
        sillage_span(app, request, sillage_int(id, id));
        crunch(20000);
    }
    is_over = count;
    for (int i = 0; i < count; i++)
        pthread_join(hogs[i], NULL);
}

static const struct scenario {
    const char *name;
    void (*request)(int id);
    void *(*server)(void *);
    bool forks;
} scenarios[] = {
    {"child", .request = slow_child},
    {"compute", .request = computation},
    {"lock", .request = held_lock},
    {"cpu", .request = starved},
    {"queue", queue, .server = serve_queue},
    {"remote-queue", queue, serve_queue, true},
    {"condition", condition, .server = answer},
    {"read", slow_read, answer, true},
};

int main(int argc, char **argv)
{
    const struct scenario *scenario = scenarios;

    while (argc == 2 && strcmp(scenario->name, argv[1]) != 0)
        scenario++;
    if (pipe(requests) != 0 || pipe(replies) != 0 || sem_init(&ready, 0, 0) != 0)
        return 1;
    if (scenario->forks && fork() == 0) {
        prctl(PR_SET_NAME, "server");
        scenario->server(NULL);
        return 0;
    }

    const pthread_t server =
        scenario->server && !scenario->forks ? start(scenario->server, "server") : 0;
    for (int id = 0; id < REQUESTS; id++)
        scenario->request(id);
    send_number(requests, -1);
    if (server)
        pthread_join(server, NULL);
    wait(NULL);
    return 0;
}
