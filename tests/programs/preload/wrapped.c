/* Calls each function that a preload wraps, in ways that a test can pick out of a trace. */
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;

int main(int argc, char **argv)
{
    void *volatile blocks[4];
    void *aligned;

    errno = EDOM;
    blocks[0] = malloc(1001);
    blocks[0] = realloc(blocks[0], 1002);
    blocks[1] = calloc(3, 1003);
    blocks[2] = memalign(64, 1004);
    blocks[3] = posix_memalign(&aligned, 128, 1005) ? NULL : aligned;
    for (int index = 0; index < 4; index++)
        free(blocks[index]);

    pthread_mutex_lock(&mutex);
    const int busy = pthread_mutex_trylock(&mutex);
    pthread_mutex_unlock(&mutex);
    const int not_held = pthread_mutex_unlock(&mutex);
    if (busy != EBUSY || not_held != EPERM || errno != EDOM)
        return 1;
    printf("%p\n", (void *)&mutex);

    for (int index = 1; index < argc; index++) {
        void *library = dlopen(argv[index], RTLD_NOW), *again;

        if (!library || dlerror() || !(again = dlmopen(LM_ID_BASE, argv[index], RTLD_LAZY)))
            return 2;
        dlclose(again);
        dlclose(library);
    }
    return dlopen("libnowhere.so", RTLD_NOW) || !dlerror();
}
