/*
 * Puts a thread to sleep for good in each of several ways, makes the file `asleep`, and waits for
 * SIGUSR1. Each thread first leaves stale frames where its later variables will be.
 */
#include "work.h"

#include <alloca.h>
#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t taken = PTHREAD_MUTEX_INITIALIZER, guard = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static int ends[2];
static volatile size_t unknown_size = 3000;
static int about_to_sleep;

#define READY() __atomic_fetch_add(&about_to_sleep, 1, __ATOMIC_SEQ_CST)

APART static void litter(int depth)
{
    if (depth)
        litter(depth - 1);
    STAY();
}

APART static void reads_pipe(void)
{
    char bytes[9000];

    READY();
    if (read(ends[0], bytes, sizeof bytes) > 0)
        puts(bytes);
}

APART static void polls_with_alloca(void)
{
    struct pollfd *watched = alloca(unknown_size);

    *watched = (struct pollfd){ends[0], POLLIN, 0};
    READY();
    poll(watched, 1, -1);
    STAY();
}

APART static void wants_lock(void)
{
    READY();
    pthread_mutex_lock(&taken);
    STAY();
}

APART static void awaits_condition(void)
{
    pthread_mutex_lock(&guard);
    READY();
    pthread_cond_wait(&never, &guard);
    STAY();
}

#define THREAD(function)                               \
    APART static void *starts_##function(void *unused) \
    {                                                  \
        litter(300);                                   \
        function();                                    \
        STAY();                                        \
        return unused;                                 \
    }
THREAD(reads_pipe)
THREAD(polls_with_alloca)
THREAD(wants_lock)
THREAD(awaits_condition)

static int count_sleepers(void)
{
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;

    for (const struct dirent *entry; (entry = readdir(tasks));) {
        char path[300], text[100] = "";

        snprintf(path, sizeof path, "/proc/self/task/%s/stat", entry->d_name);

        const int file = open(path, O_RDONLY);
        count += read(file, text, sizeof text - 1) > 0 && strstr(text, ") S ");
        close(file);
    }
    closedir(tasks);
    return count;
}

APART static void awaits_signal(const sigset_t *signals)
{
    sigwait(signals, &(int){0});
    STAY();
}

int main(void)
{
    void *(*const starts[])(void *) = {starts_reads_pipe, starts_polls_with_alloca,
                                       starts_wants_lock, starts_awaits_condition};
    const int count = sizeof starts / sizeof *starts;
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    pthread_mutex_lock(&taken);
    if (pipe(ends) != 0)
        return 1;
    for (int at = 0; at < count; at++)
        pthread_create(&(pthread_t){0}, NULL, starts[at], NULL);
    while (__atomic_load_n(&about_to_sleep, __ATOMIC_SEQ_CST) < count || count_sleepers() < count)
        usleep(1000);
    close(creat("asleep", 0666));

    const int64_t start = nanoseconds(CLOCK_MONOTONIC);
    awaits_signal(&signals);
    printf("%ld\n", (long)(nanoseconds(CLOCK_MONOTONIC) - start));
    fflush(stdout);
    _exit(0);
}
