/*
 * writers FIRST THREADS COUNT [ENDING]
 *
 * Threads numbered from FIRST each emit COUNT events. ENDING is `_exit`, `abort`, `sleep` (after
 * printing "done"), or `step`, which first prints "ready" and waits for a line.
 */
#include "numbered.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static long count;

static void *write_events(void *writer)
{
    for (long number = 0; number < count; number++)
        emit_either((int)(intptr_t)writer, number);
    return NULL;
}

static void say(const char *word)
{
    puts(word);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    const intptr_t first = atoi(argv[1]), thread_count = atoi(argv[2]);
    const char *ending = argc > 4 ? argv[4] : "";
    pthread_t threads[thread_count];

    count = atol(argv[3]);
    if (strcmp(ending, "step") == 0) {
        say("ready");
        getchar();
    }
    for (intptr_t index = 0; index < thread_count; index++)
        pthread_create(&threads[index], NULL, write_events, (void *)(first + index));
    for (intptr_t index = 0; index < thread_count; index++)
        pthread_join(threads[index], NULL);

    if (strcmp(ending, "_exit") == 0)
        _exit(0);
    if (strcmp(ending, "abort") == 0)
        abort();
    if (strcmp(ending, "step") == 0 || strcmp(ending, "sleep") == 0)
        say("done");
    while (strcmp(ending, "sleep") == 0)
        pause();
    return 0;
}
