/*
 * stalled PROVIDER HOW: a thread faults in a tracepoint, on its string. Its handler may `resume` it
 * after 6 s or `jump` out, while the provider is unloaded; or stay, while the process makes its
 * `exit`.
 */
#define TRACEPOINT_DEFINE
#define TRACEPOINT_PROBE_DYNAMIC_LINKAGE
#include "tick.h"

#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

static const char *how;
static char *page;
static sem_t has_faulted, is_unloaded;
static sigjmp_buf outside;

static void on_fault(int signal)
{
    (void)signal;
    sem_post(&has_faulted);
    if (strcmp(how, "jump") == 0)
        siglongjmp(outside, 1);
    if (strcmp(how, "exit") == 0)
        pause();

    /* An unloading that does not wait ends this early. */
    struct timespec until = {.tv_sec = time(NULL) + 6};

    sem_timedwait(&is_unloaded, &until);
    mprotect(page, 1, PROT_READ);
}

static __attribute__((noinline)) void step(void)
{
    volatile char frame[4096] = {0};

    tracepoint(tick, step, page, frame[0]);
}

static void *work(void *unused)
{
    if (!sigsetjmp(outside, 1))
        step();
    else
        sem_wait(&is_unloaded);
    return unused;
}

int main(int count, char **words)
{
    void *provider = count == 3 ? dlopen(words[1], RTLD_NOW) : NULL;
    pthread_t thread;

    assert(provider);
    how = words[2];
    page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sem_init(&has_faulted, 0, 0);
    sem_init(&is_unloaded, 0, 0);
    signal(SIGSEGV, on_fault);
    pthread_create(&thread, NULL, work, NULL);
    sem_wait(&has_faulted);
    if (strcmp(how, "exit") != 0) {
        dlclose(provider);
        assert(!dlopen(words[1], RTLD_NOW | RTLD_NOLOAD));
        sem_post(&is_unloaded);
        pthread_join(thread, NULL);
    }
    puts("done");
    return 0;
}
