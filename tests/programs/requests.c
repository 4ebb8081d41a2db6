/* requests COUNT: two threads each emit COUNT events, as a small server would. */
#define TRACEPOINT_CREATE_PROBES
#define TRACEPOINT_DEFINE
#include "requests_provider.h"

#include <pthread.h>
#include <stdlib.h>

static void *serve(void *argument)
{
    static const char *const paths[] = {"/", "/api/users", "/api/orders/recent", "/health"};
    unsigned state = 1;

    for (long id = 0; id < *(long *)argument; id++)
        tracepoint(app, request, id, paths[id % 4], id % 100 == 99 ? 500 : 200,
                   rand_r(&state) % 50000);
    return NULL;
}

int main(int argc, char **argv)
{
    long count = argc > 1 ? atol(argv[1]) : 1;
    pthread_t thread;

    if (pthread_create(&thread, NULL, serve, &count) != 0)
        return 1;
    serve(&count);
    return pthread_join(thread, NULL);
}
