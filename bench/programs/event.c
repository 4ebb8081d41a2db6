/*
 * event KIND THREADS COUNT: emits COUNT events in each thread and prints a cost in nanoseconds.
 * With no arguments it does that for each such line of its input, so that rounds can be short.
 *
 *     pair   two 64-bit fields; the CPU time of an event
 *     text   a number and a string of 24 bytes; the same
 *     tail   pairs, each timed apart; the 99.9th percentile, with the timing's own cost in it
 *     scopes a span inside another, with sillage_span(); the CPU time of one span
 *     halves the same events from sillage_span_begin() and _end(), which keep no state
 *
 * With 0 threads it prints the instructions of one turn of the loop instead: see steps.h.
 * It uses LTTng's macros, unless it is compiled with NATIVE, FLOOR or TRACY.
 */
#include "steps.h"

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#if defined(NATIVE)
#include <sillage.h>
#define EMIT_PAIR(n, o) sillage_event(bench, pair, sillage_int(number, n), sillage_int(other, o))
#define EMIT_TEXT(n, t) sillage_event(bench, text, sillage_int(number, n), sillage_string(text, t))
#elif defined(FLOOR)
static volatile uint64_t floor_ring[1 << 16][3];
#define EMIT_PAIR(n, o)                                      \
    do {                                                     \
        floor_ring[(n) % 65536][0] = __builtin_ia32_rdtsc(); \
        floor_ring[(n) % 65536][1] = (n);                    \
        floor_ring[(n) % 65536][2] = (o);                    \
    } while (0)
#define EMIT_TEXT(n, t) EMIT_PAIR(n, (uintptr_t)(t))
#elif defined(TRACY)
#include <tracy/TracyC.h>
#define EMIT_PAIR(n, o) ___tracy_emit_plot_int("pair", (int64_t)((n) + (o)))
#define EMIT_TEXT(n, t) EMIT_PAIR(n, (uintptr_t)(t))
#else
#define TRACEPOINT_CREATE_PROBES
#define TRACEPOINT_DEFINE
#include "event_provider.h"
#define EMIT_PAIR(n, o) tracepoint(bench, pair, n, o)
#define EMIT_TEXT(n, t) tracepoint(bench, text, n, t)
#endif

static uint64_t count;
static const char *volatile sample_text = "GET /images/logo.png 200";

static uint64_t read_clock(clockid_t clock)
{
    struct timespec time;

    clock_gettime(clock, &time);
    return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

static void *emit_pairs(void *unused)
{
    for (uint64_t number = 0, end = count; number < end; number++)
        EMIT_PAIR(number, 3 * number);
    return unused;
}

static void *emit_texts(void *unused)
{
    for (uint64_t number = 0, end = count; number < end; number++)
        EMIT_TEXT(number, sample_text);
    return unused;
}

#ifdef NATIVE
static void *emit_scopes(void *unused)
{
    for (uint64_t number = 0, end = count / 2; number < end; number++) {
        sillage_span(bench, outer, sillage_int(number, number));
        sillage_span(bench, inner);
    }
    EMIT_PAIR(count - 1, 0);
    return unused;
}

static void *emit_halves(void *unused)
{
    for (uint64_t number = 0, end = count / 2; number < end; number++) {
        sillage_span_begin(bench, outer, sillage_int(number, number));
        sillage_span_begin(bench, inner);
        sillage_span_end(bench, inner);
        sillage_span_end(bench, outer);
    }
    EMIT_PAIR(count - 1, 0);
    return unused;
}
#endif

static double tail_cost(void)
{
    static uint64_t histogram[10000];
    uint64_t cost = 0;

    emit_pairs(NULL);
    for (uint64_t number = 0; number < count; number++) {
        const uint64_t before = read_clock(CLOCK_MONOTONIC);

        EMIT_PAIR(number, 3 * number);
        cost = read_clock(CLOCK_MONOTONIC) - before;
        histogram[cost < 9999 ? cost : 9999]++;
    }
    cost = 0;
    for (uint64_t seen = histogram[0]; seen < count - count / 1000;)
        seen += histogram[++cost];
    return (double)cost;
}

static double mean_cost(void *(*emit)(void *), int thread_count)
{
    const uint64_t start = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    pthread_t threads[thread_count];

    for (int index = 1; index < thread_count; index++)
        pthread_create(&threads[index], NULL, emit, NULL);
    emit(NULL);
    for (int index = 1; index < thread_count; index++)
        pthread_join(threads[index], NULL);
    return (double)(read_clock(CLOCK_PROCESS_CPUTIME_ID) - start) / (double)(count * thread_count);
}

static void *(*stepped)(void *);

static void emit_stepped(uint64_t events)
{
    count = events;
    stepped(NULL);
}

static void measure(const char *kind, const char *threads, const char *events)
{
    void *(*emit)(void *) = strcmp(kind, "text") ? emit_pairs : emit_texts;
#ifdef NATIVE
    emit = !strcmp(kind, "scopes") ? emit_scopes : !strcmp(kind, "halves") ? emit_halves : emit;
#endif
    const int thread_count = atoi(threads);

    count = strtoull(events, NULL, 10);
    stepped = emit;
    printf("%f\n", !thread_count           ? instructions_of_a_turn(emit_stepped)
                   : !strcmp(kind, "tail") ? tail_cost()
                                           : mean_cost(emit, thread_count));
    fflush(stdout);
}

int main(int argc, char **argv)
{
    char words[3][32];

    if (argc == 4)
        measure(argv[1], argv[2], argv[3]);
    while (argc == 1 && scanf("%31s %31s %31s", words[0], words[1], words[2]) == 3)
        measure(words[0], words[1], words[2]);
    return 0;
}
