/*
 * counted MODE [COUNT]: events for maps to count. It prints what it knows of its own spans, and
 * with `hold` it ends only when its input does.
 */
#include <pthread.h>
#include <sillage.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static long count;

static void *request(void *unused)
{
    for (long n = 0; n < count; n++)
        sillage_event(web, request, sillage_int(status, n % 4 ? 200 : -1), sillage_int(n, n),
                      sillage_string(path, n % 2 ? "/a" : "/b'\"\n"), sillage_bool(hit, n % 2),
                      sillage_float(cost, 1.6));
    return unused;
}

static long now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

/* Prints the least and the most that each level of it can have lasted. */
static void descend(int depth)
{
    const long before = now();
    long inside;

    {
        sillage_span(web, scope, sillage_int(depth, depth));
        inside = now();
        usleep(2000);
        if (depth)
            descend(depth - 1);
        inside = now() - inside;
    }
    printf("%d %ld %ld\n", depth, inside, now() - before);
}

static void *end_job(void *unused)
{
    sillage_span_end(web, job, sillage_int(id, 1));
    return unused;
}

static void overlap(void)
{
    pthread_t other;

    sillage_span_begin(web, job, sillage_int(id, 1), sillage_string(kind, "long"));
    usleep(20000);
    sillage_span_begin(web, job, sillage_int(id, 2), sillage_string(kind, "short"));
    pthread_create(&other, NULL, end_job, NULL);
    pthread_join(other, NULL);
    sillage_span_end(web, job, sillage_int(id, 2));
    sillage_span_end(web, job, sillage_int(id, 3));
    for (int i = 0; i < 2; i++)
        sillage_span_begin(web, blur);
    for (int i = 0; i < 2; i++)
        sillage_span_end(web, blur);
}

int main(int argc, char **argv)
{
    pthread_t threads[4];

    count = argc > 2 ? atol(argv[2]) : 8;
    if (strcmp(argv[1], "spans") == 0) {
        descend(2);
        overlap();
    } else if (strcmp(argv[1], "threads") == 0) {
        for (int i = 0; i < 4; i++)
            pthread_create(&threads[i], NULL, request, NULL);
        for (int i = 0; i < 4; i++)
            pthread_join(threads[i], NULL);
    } else if (strcmp(argv[1], "never") == 0) {
        sillage_event(web, never);
    } else {
        request(NULL);
    }
    if (strcmp(argv[1], "hold") == 0) {
        puts("counted");
        fflush(stdout);
        getchar();
    }
    return 0;
}
