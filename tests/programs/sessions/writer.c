/*
 * Records numbered events as its standard input asks, and answers each line with how many it has
 * recorded so far. Its argument is the number that it signs them with.
 *
 *   tick N      N events
 *   flood N     bursts of N events, until the next line arrives
 *   threads N   N events from each of 16 threads, which sign with the 16 numbers after its own
 *   alarm N     one event of another name and level, with N bytes of text
 */
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef WITH_TRACEPOINTS
#define TRACEPOINT_CREATE_PROBES
#define TRACEPOINT_DEFINE
#include "provider.h"
#define TICK(who, number) tracepoint(test, tick, who, number)
#define ALARM(words) tracepoint(test, alarm, words)
#else
#include <sillage.h>
#define TICK(who, number) \
    sillage_event(test, tick, sillage_int(writer, who), sillage_int(seq, number))
#define ALARM(words) sillage_event_at(SILLAGE_WARNING, test, alarm, sillage_string(text, words))
#endif

struct writer {
    int id;
    long next, wanted;
    pthread_t thread;
};

static void *tick(void *argument)
{
    struct writer *writer = argument;

    for (long i = 0; i < writer->wanted; i++, writer->next++)
        TICK(writer->id, writer->next);
    return NULL;
}

static void tick_in_threads(const struct writer *model)
{
    struct writer writers[16];

    for (int i = 0; i < 16; i++) {
        writers[i] = (struct writer){.id = model->id + 1 + i, .wanted = model->wanted};
        if (pthread_create(&writers[i].thread, NULL, tick, &writers[i]) != 0)
            abort();
    }
    for (int i = 0; i < 16; i++)
        pthread_join(writers[i].thread, NULL);
}

static void sound_alarm(size_t size)
{
    char *text = calloc(size + 1, 1);

    memset(text, 'x', size);
    ALARM(text);
    free(text);
}

int main(int argc, char **argv)
{
    struct writer writer = {.id = argc > 1 ? atoi(argv[1]) : 0};
    char line[64], verb[16];

    setbuf(stdin, NULL);
    while (fgets(line, sizeof line, stdin) && sscanf(line, "%15s %ld", verb, &writer.wanted) == 2) {
        if (strcmp(verb, "tick") == 0)
            tick(&writer);
        else if (strcmp(verb, "threads") == 0)
            tick_in_threads(&writer);
        else if (strcmp(verb, "alarm") == 0)
            sound_alarm(writer.wanted);
        printf("%ld\n", writer.next);
        fflush(stdout);
        while (strcmp(verb, "flood") == 0 && !poll(&(struct pollfd){.events = POLLIN}, 1, 1))
            tick(&writer);
    }
    return 0;
}
