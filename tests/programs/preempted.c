/*
 * Writers that are preempted, moved between CPUs and interrupted by handlers that write too. Prints
 * how many events the handlers wrote, and how many of them found a sequence that was cut short,
 * and whether that happened to more than one of the library's sequences.
 */
#include <sillage.h>

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    WRITERS = 4,
    VFORKS = 20,
};

static long count, handled, restarts;
static int in_several_sequences;

static void interrupt(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info, (void)context;
#ifdef __aarch64__
    /* The kernel has moved the thread to the abort handler, which follows the signature. */
    const uint32_t *place = (const uint32_t *)((ucontext_t *)context)->uc_mcontext.pc;
    static const uint32_t *first_place;

    if (place[-1] == 0xd428bc00) {
        __atomic_fetch_add(&restarts, 1, __ATOMIC_RELAXED);
        first_place = first_place ?: place;
        in_several_sequences |= place != first_place;
    }
#endif
    const long serial = __atomic_fetch_add(&handled, 1, __ATOMIC_RELAXED);

    sillage_event(preempted, handler, sillage_int(serial, serial));
}

static void *write_events(void *argument)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    const uint8_t writer = (uintptr_t)argument;

    for (long serial = 0; serial < count; serial++) {
        const char *text = letters + serial / 2 % strlen(letters);

        /* Counted text takes the general commit, and the others a quick sequence. */
        if (serial % 2)
            sillage_event(preempted, words, sillage_int(writer, writer),
                          sillage_int(serial, serial), sillage_int(check, (int16_t)(serial * -7)));
        else if (serial % 6)
            sillage_event(preempted, text, sillage_int(writer, writer), sillage_int(serial, serial),
                          sillage_text(text, text, strlen(text)));
        else
            sillage_event(preempted, text, sillage_int(writer, writer), sillage_int(serial, serial),
                          sillage_string(text, text));
        if (serial % 5000 == 0) {
            cpu_set_t cpus;

            CPU_ZERO(&cpus);
            CPU_SET((writer + serial / 5000) % 2, &cpus);
            sched_setaffinity(0, sizeof cpus, &cpus);
        }
    }
    return NULL;
}

static void write_from_vfork(int serial)
{
    if (vfork() == 0) {
        sillage_event(preempted, child, sillage_int(serial, serial));
        _exit(0);
    }
    wait(NULL);
}

int main(int argc, char **argv)
{
    const struct sigaction action = {.sa_sigaction = interrupt,
                                     .sa_flags = SA_SIGINFO | SA_RESTART};
    pthread_t threads[WRITERS];
    sigset_t alarm;

    count = argc > 1 ? atol(argv[1]) : 0;
    sigaction(SIGALRM, &action, NULL);
    for (uintptr_t at = 0; at < WRITERS; at++)
        pthread_create(&threads[at], NULL, write_events, (void *)at);
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &alarm, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 300}, {0, 300}}, NULL);
    for (int serial = 0; serial < VFORKS; serial++)
        write_from_vfork(serial);
    for (int at = 0; at < WRITERS; at++)
        pthread_join(threads[at], NULL);
    printf("%ld %ld %d\n", handled, restarts, in_several_sequences);
    return 0;
}
