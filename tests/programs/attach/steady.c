/*
 * steady KIND...: one thread for each word, the first of them the main one. Each repeats work whose
 * right result it knows, until SIGTERM. The program prints "ready" and, if nothing was amiss, "ok".
 */
#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition)                                                              \
    do {                                                                              \
        if (!(condition)) {                                                           \
            printf("wrong at line %d: %s (errno %d)\n", __LINE__, #condition, errno); \
            exit(1);                                                                  \
        }                                                                             \
    } while (0)
#define SEPARATE __attribute__((noipa)) static

typedef double lanes __attribute__((vector_size(32)));

static volatile sig_atomic_t is_over;
static __thread volatile sig_atomic_t signals_here;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static uint64_t left, right;

/* Its first instructions are short, so that threads often stand among the bytes of a patch. */
SEPARATE uint64_t mix(uint64_t value, unsigned depth)
{
    if (!depth)
        return value * 0x9e3779b97f4a7c15 + 1;
    return mix(value ^ depth, depth - 1) + (mix(value >> 3, depth - 1) >> 7);
}

/* All its state is in registers, the widest that the processor has. */
#ifdef __x86_64__
__attribute__((target_clones("avx", "default"), noinline)) static
#else
SEPARATE
#endif
    double
    swirl(double seed)
{
    lanes a = {seed, 2, 3, 4}, b = a / 7, c = a / 11;
    long double wide = seed;

    for (int step = 0; step < 20000; step++) {
        a = a * 0.999 + b;
        b = b * 0.998 + c / 3;
        c = c * 0.997 + 0.1;
        wide = step % 64 ? wide : wide * 1.0001L + 1;
    }
    return a[0] + a[1] * 3 + a[2] * 5 + a[3] * 7 + b[3] + c[2] + (double)wide;
}

static void spin(void)
{
    static __thread double expected;

    fesetround(FE_UPWARD);
    expected = expected ?: swirl(1.5);
    errno = EDOM;
    CHECK(swirl(1.5) == expected && errno == EDOM && fegetround() == FE_UPWARD);
}

static void call(void)
{
    static __thread uint64_t expected;

    expected = expected ?: mix(42, 8);
    CHECK(mix(42, 8) == expected);
}

static void allocate(void)
{
    unsigned char *blocks[32];

    for (size_t index = 0; index < 32; index++)
        memset(blocks[index] = malloc(index * 97 + 1), (int)index, index * 97 + 1);
    for (size_t index = 0; index < 32; index++) {
        blocks[index] = realloc(blocks[index], index * 131 + 1);
        for (size_t at = 0; at <= index * 97; at += 97)
            CHECK(((volatile unsigned char *)blocks[index])[at] == index);
        free(blocks[index]);
    }
}

static void lock(void)
{
    CHECK(pthread_mutex_lock(&mutex) == 0 && left++ == right);
    right += mix(0, 0);
    CHECK(pthread_mutex_unlock(&mutex) == 0);
    call();
}

static void load(void)
{
    void *library = dlopen("libresolv.so.2", RTLD_NOW);

    CHECK(library && dlclose(library) == 0);
    CHECK(!dlopen("/no/such/library", RTLD_NOW));
    for (int round = 0; round < 50; round++)
        spin();
    CHECK(strstr(dlerror() ?: "", "/no/such/library"));
}

static void *briefly(void *argument)
{
    call();
    return argument;
}

static void spawn(void)
{
    pthread_t thread;
    void *result;

    CHECK(pthread_create(&thread, NULL, briefly, &mutex) == 0);
    CHECK(pthread_join(thread, &result) == 0 && result == &mutex);
}

static void branch(void)
{
    const pid_t child = fork();
    int status;

    if (!child) {
        call();
        _exit(7);
    }
    CHECK(waitpid(child, &status, 0) == child && status == 7 << 8);
}

/* Every signal arrives, once. */
static void alert(void)
{
    const int before = signals_here;

    CHECK(pthread_kill(pthread_self(), SIGRTMIN) == 0 && signals_here == before + 1);
}

static uint64_t now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

static void doze(void)
{
    const uint64_t start = now();

    CHECK((nanosleep(&(struct timespec){0, 3000000}, NULL) == 0 && now() - start >= 3000000) ||
          is_over);
    CHECK(poll(NULL, 0, 3) == 0 || is_over);
}

/* These wait in one call, which only a handler may end. They say when SIGUSR1 has. */
static void was_woken(long result)
{
    CHECK(result == -1 && errno == EINTR && (signals_here == 1 || is_over));
    if (signals_here)
        puts("woken");
    signals_here = 0;
}

static void in_sleep(void)
{
    was_woken(nanosleep(&(struct timespec){100000, 0}, NULL));
}

static void in_read(void)
{
    static int ends[2];

    CHECK(ends[1] || pipe(ends) == 0);
    was_woken(read(ends[0], &(char){0}, 1));
}

static void in_epoll(void)
{
    static int watcher;

    watcher = watcher ?: epoll_create1(0);
    was_woken(epoll_wait(watcher, &(struct epoll_event){0}, 1, -1));
#ifdef __aarch64__
    /* There the kernel gives EINTR to a thread that enters this call just as it is stopped. */
    while (!is_over && getchar() != '\n')
        continue;
    if (!is_over)
        puts("done");
#endif
}

static void in_suspend(void)
{
    sigset_t blocked, before;

    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    sigaddset(&blocked, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    while (!is_over)
        was_woken(sigsuspend(&before));
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void leave(void)
{
    pthread_exit(NULL);
}

static const struct kind {
    const char *name;
    void (*work)(void);
} kinds[] = {
    {"spin", spin},          {"call", call},      {"allocate", allocate}, {"lock", lock},
    {"load", load},          {"spawn", spawn},    {"fork", branch},       {"alert", alert},
    {"doze", doze},          {"sleep", in_sleep}, {"read", in_read},      {"epoll", in_epoll},
    {"suspend", in_suspend}, {"leave", leave},
};

static void on_signal(int number)
{
    if (number == SIGTERM)
        is_over = 1;
    else
        signals_here++;
    mix(number, 2);
}

static int running;

static void *repeat(void *name)
{
    const struct kind *kind = kinds;
    const stack_t own = {.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
    stack_t before, found;
    sigset_t mask;

    while (strcmp(kind->name, name) != 0)
        kind++;
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR2);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    sigaltstack(&own, &before);
    while (!is_over)
        kind->work();
    CHECK(sigaltstack(&before, &found) == 0 && found.ss_sp == own.ss_sp && !found.ss_flags);
    free(own.ss_sp);
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    for (int number = 1; number < SIGRTMAX; number++)
        CHECK(sigismember(&mask, number) == (number == SIGUSR2));
    if (!__atomic_sub_fetch(&running, 1, __ATOMIC_SEQ_CST)) {
        puts("ok");
        _exit(0);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    const struct sigaction action = {.sa_handler = on_signal};
    pthread_t thread;

    setvbuf(stdout, NULL, _IOLBF, 0);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGRTMIN, &action, NULL);
    running = argc - 1 - (strcmp(argv[1], "leave") == 0);
    for (int index = 2; index < argc; index++)
        CHECK(pthread_create(&thread, NULL, repeat, argv[index]) == 0);
    puts("ready");
    repeat(argv[1]);
    pthread_exit(NULL);
}
