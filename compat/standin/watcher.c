#include "standin/watcher.h"

#include "probe/private.h"
#include "standin/tracepoints.h"
#include "tracepoint/linkage.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    STACK_SIZE = 128 * 1024,
    /* How often the thread looks whether it is the last one, before and after `main` has ended. */
    USUAL_PATIENCE_MS = 1000,
    FINAL_PATIENCE_MS = 20,
};

/* Guarded by linkage_lock(). */
static struct {
    bool wanted;
    bool running; /* if not, every state is held at 1: arguments are evaluated, but none is lost */
    bool told_to_stop;
    bool main_ended;
    bool has_switched_on; /* a tracepoint, since the thread last cleared this */
    pthread_t thread;
    struct v1_tracepoint *const *messages;
} watcher;

static pthread_key_t main_thread_key;
static bool has_key;

void watcher_set_state(int *state, struct sillage_site *site)
{
    const int wanted = site && (!watcher.running || sillage_site_enabled(site));

    /* A store would take the line from every thread that tests it. */
    if (__atomic_load_n(state, __ATOMIC_RELAXED) == wanted)
        return;
    __atomic_store_n(state, wanted, __ATOMIC_RELEASE);
    watcher.has_switched_on |= wanted;
}

static void update_states(void)
{
    tracepoints_update_states();
    for (size_t i = 0; watcher.messages && i <= SILLAGE_TP_TRACEF; i++)
        watcher_set_state(&watcher.messages[i]->state, &sillage_tp_messages[i]);
}

/*
 * A process whose `main` called pthread_exit() lives until its last thread ends. /proc shows that
 * without a descriptor: the first thread has lost its program, and the folder of tasks has a link
 * for it, one for us and its own two.
 */
static bool would_keep_process_alive(void)
{
    struct stat tasks;
    char first;

    if (stat("/proc/self/task", &tasks) != 0)
        return watcher.main_ended;
    return tasks.st_nlink <= 4 && readlink("/proc/self/exe", &first, 1) < 0 && errno == ENOENT;
}

static void *watch(void *unused)
{
    uint32_t seen = sillage_private_wait_for_change(0, 0);

    prctl(PR_SET_NAME, "sillage-watch");
    linkage_lock();
    while (!watcher.told_to_stop) {
        const int patience = watcher.main_ended ? FINAL_PATIENCE_MS : USUAL_PATIENCE_MS;

        if (would_keep_process_alive()) {
            watcher.running = false;
            pthread_detach(pthread_self());
        }
        watcher.has_switched_on = false;
        update_states();
        sillage_private_confirm_change(seen, watcher.has_switched_on);
        if (!watcher.running)
            break;
        linkage_unlock();
        seen = sillage_private_wait_for_change(seen, patience);
        linkage_lock();
    }
    linkage_unlock();
    return unused;
}

static void create_thread(void)
{
    sigset_t all, before;
    pthread_attr_t small;

    /* The thread inherits the mask, and so never takes a signal that was meant for the program. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, STACK_SIZE);
    watcher.told_to_stop = false;
    sillage_private_expect_watcher();
    /* The program's thread-local variables come out of the stack, and may not fit a small one. */
    watcher.running = pthread_create(&watcher.thread, &small, watch, NULL) == 0 ||
                      pthread_create(&watcher.thread, NULL, watch, NULL) == 0;
    pthread_attr_destroy(&small);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    /* For any change that came while the tracers knew of no thread to wait for. */
    update_states();
}

static void end_main_thread(void *unused)
{
    (void)unused;
    linkage_lock();
    watcher.main_ended = true;
    linkage_unlock();
    sillage_private_interrupt_wait();
}

static void mark_main_thread(void)
{
    if (has_key && gettid() == getpid())
        pthread_setspecific(main_thread_key, &watcher);
}

static void start_in_child(void)
{
    const int saved_errno = errno;

    linkage_lock();
    watcher.main_ended = false;
    mark_main_thread();
    create_thread();
    linkage_unlock();
    errno = saved_errno;
}

void watcher_start(void)
{
    if (watcher.wanted)
        return;
    watcher.wanted = true;
    has_key = pthread_key_create(&main_thread_key, end_main_thread) == 0;
    mark_main_thread();
    pthread_atfork(NULL, NULL, start_in_child);
    create_thread();
}

void sillage_standin_watch_messages(struct v1_tracepoint *const *points)
{
    const int saved_errno = errno;

    sillage_tp_register_messages(0, SILLAGE_TP_TRACEF + 1);
    linkage_lock();
    watcher.messages = points;
    watcher_start();
    update_states();
    linkage_unlock();
    errno = saved_errno;
}

static void nap(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
}

static bool stop_thread(void)
{
    linkage_lock();

    const bool ours_to_stop = watcher.running && !watcher.told_to_stop;

    watcher.told_to_stop |= ours_to_stop;
    linkage_unlock();
    /* The thread may not have begun its wait yet, so one interruption is not enough. */
    while (ours_to_stop && pthread_tryjoin_np(watcher.thread, NULL) == EBUSY) {
        sillage_private_interrupt_wait();
        nap();
    }
    return ours_to_stop;
}

int sillage_standin_call_alone(long number, long first, long second)
{
    const int saved_errno = errno;
    long result = syscall(number, first, second);

    if (result == 0 || (errno != EINVAL && errno != EUSERS))
        return result;

    const int refusal = errno;

    if (!stop_thread()) {
        errno = refusal;
        return result;
    }
    /* The kernel takes a moment more to release a thread that has been joined. */
    for (int tries = 0; tries < 250; tries++) {
        result = syscall(number, first, second);
        if (result == 0 || errno != refusal)
            break;
        nap();
    }

    const int outcome = result == 0 ? saved_errno : errno;

    linkage_lock();
    create_thread();
    linkage_unlock();
    errno = outcome;
    return result;
}
