/*
 * Built with -finstrument-functions. The argument names a way in which `leave` ends without
 * returning. Whoever goes on afterwards spends 30 ms without a call, and prints how long `leave`
 * can have taken at most.
 */
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <dlfcn.h>
#include <pthread.h>
#include <ucontext.h>
#include <unistd.h>

#define HIDDEN static __attribute__((no_instrument_function))
#define TRACED extern "C" __attribute__((noinline))

static const char *way;
static sigjmp_buf escape;
static long long start;

HIDDEN bool is(const char *name)
{
    return !std::strcmp(way, name);
}

HIDDEN long long now()
{
    timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

HIDDEN void go_on()
{
    std::printf("%lld\n", now() - start);
    usleep(30000);
}

TRACED void handler(int)
{
    siglongjmp(escape, 1);
}

TRACED void leave()
{
    usleep(10000);
    if (is("longjmp"))
        siglongjmp(escape, 1);
    if (is("signal"))
        raise(SIGUSR1);
    if (is("throw"))
        throw 1;
    if (is("exit") && !std::atexit(go_on))
        std::exit(0);
    if (is("_exit"))
        _exit(0);
    if (is("exec"))
        execlp("sleep", "sleep", "0.03", nullptr);
    if (is("pthread_exit"))
        pthread_exit(nullptr);
    std::abort();
}

TRACED void middle()
{
    leave();
}

TRACED void recover()
{
    volatile char line[1000];

    line[0] = line[999] = 0;
}

TRACED void *catcher(void *)
{
    start = now();
    try {
        if (!sigsetjmp(escape, 1))
            middle();
    } catch (int) {
    }
    go_on();
    recover();
    return nullptr;
}

/* A library of fibers with a switch of its own, which nothing can stand in front of. */
static int (*swap)(ucontext_t *, const ucontext_t *);
static ucontext_t home, fibers[2];

TRACED void yield(int fiber)
{
    swap(&fibers[fiber], &home);
}

TRACED void task(int fiber)
{
    for (int turn = 0; turn < 3; turn++) {
        yield(fiber);
        recover();
        usleep(5000);
    }
}

TRACED void resume(int fiber)
{
    swap(&home, &fibers[fiber]);
}

HIDDEN void run_fibers()
{
    static char stacks[2][1 << 16];

    swap = decltype(swap)(dlsym(dlopen("libc.so.6", RTLD_LAZY), "swapcontext"));
    for (int fiber = 0; fiber < 2; fiber++) {
        getcontext(&fibers[fiber]);
        fibers[fiber].uc_stack = {stacks[fiber], 0, sizeof stacks[fiber]};
        fibers[fiber].uc_link = &home;
        makecontext(&fibers[fiber], (void (*)())task, 1, fiber);
    }
    for (int turn = 0; turn < 8; turn++)
        resume(turn % 2);
}

int main(int, char **argv)
{
    static char signal_stack[1 << 16];
    const stack_t stack = {signal_stack, 0, sizeof signal_stack};
    struct sigaction action = {};
    pthread_t thread;

    action.sa_handler = handler;
    action.sa_flags = SA_ONSTACK;
    sigaltstack(&stack, nullptr);
    sigaction(SIGUSR1, &action, nullptr);
    way = argv[1];
    if (is("fibers")) {
        run_fibers();
    } else if (is("pthread_exit")) {
        pthread_create(&thread, nullptr, catcher, nullptr);
        pthread_join(thread, nullptr);
        go_on();
    } else {
        catcher(nullptr);
    }
}
