/* Each argument names something to do with spans. */
#include "../resources/truth.h"

#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <sillage.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static volatile long ticks;

static __attribute__((noinline)) void recurse(int depth)
{
    sillage_span(app, recurse, sillage_int(depth, depth));
    if (depth)
        recurse(depth - 1);
}

/* Halves with nothing in common, of which a filter can see only the first. */
static void nest(int depth)
{
    sillage_span_begin(app, nest, sillage_int(depth, depth));
    if (depth)
        nest(depth - 1);
    sillage_span_end(app, nest, sillage_int(result, depth));
}

static jmp_buf escape;

static __attribute__((noinline)) void fail(void)
{
    sillage_span(app, failed);
    longjmp(escape, 1);
}

static __attribute__((noinline)) void attempt(void)
{
    sillage_span(app, attempt);
    if (!setjmp(escape))
        fail();
}

static void *tick(void *unused)
{
    for (;; ticks++) {
        sillage_span(app, tick);
    }
    return unused;
}

/* Every CPU's buffer is overwritten many times while the span is open. */
static void be_slow(int hangs)
{
    pthread_t thread;

    pthread_create(&thread, NULL, tick, NULL);
    sillage_span(app, request, sillage_int(order, 7));
    usleep(200000);
    for (int count = 0; count < 50000; count++) {
        sillage_span(app, tick);
    }
    if (hangs)
        getchar();
}

/* Its other threads go on until the one that takes the signal has had a CPU. */
static void stop_recorder(void)
{
    kill(getppid(), SIGSTOP);
    until_in_state(getppid(), ") T ");
}

static void *wake_recorder(void *unused)
{
    for (long seen = -1; seen != ticks; usleep(300000))
        seen = ticks;
    kill(getppid(), SIGCONT);
    return unused;
}

/* Prints how long the spans took in all, most of it waiting for the recorder. */
static void wait_for_room(void)
{
    struct timespec first, last;
    pthread_t thread;

    stop_recorder();
    pthread_create(&thread, NULL, wake_recorder, NULL);
    clock_gettime(CLOCK_MONOTONIC, &first);
    {
        sillage_span(app, request);
        for (; ticks < 20000; ticks++) {
            sillage_span(app, tick);
        }
    }
    clock_gettime(CLOCK_MONOTONIC, &last);
    printf("%lld\n", (last.tv_sec - first.tv_sec) * 1000000000LL + last.tv_nsec - first.tv_nsec);
    pthread_join(thread, NULL);
}

static void *flood(void *unused)
{
    for (int count = 0; count < 100000; count++) {
        sillage_span(app, tick);
    }
    return unused;
}

/* Another thread overflows the buffers of a stopped recorder while the span is open. */
static void outlast_loss(void)
{
    pthread_t thread;

    sillage_span(app, request);
    stop_recorder();
    pthread_create(&thread, NULL, flood, NULL);
    pthread_join(thread, NULL);
    kill(getppid(), SIGCONT);
    usleep(1000000);
}

int main(int argc, char **argv)
{
    for (char **volatile what = argv + 1; what < argv + argc; what++) {
        if (!strcmp(*what, "recurse")) {
            recurse(3);
        } else if (!strcmp(*what, "jump")) {
            attempt();
        } else if (!strcmp(*what, "nest")) {
            nest(3);
        } else if (!strcmp(*what, "slow") || !strcmp(*what, "hang")) {
            be_slow(**what == 'h');
        } else if (!strcmp(*what, "outlast")) {
            outlast_loss();
        } else if (!strcmp(*what, "wait")) {
            wait_for_room();
        } else if (!strcmp(*what, "open")) {
            sillage_span_begin(app, request);
        } else if (!strcmp(*what, "close")) {
            sillage_span_end(app, request);
        } else if (!strcmp(*what, "pause")) {
            puts("paused");
            fflush(stdout);
            getchar();
        } else if (!strcmp(*what, "crash")) {
            sillage_span(app, doomed);
            usleep(50000);
            abort();
        }
    }
    return 0;
}
