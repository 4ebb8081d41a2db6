/*
 * Emits from 5,000 threads, one after another and each on a stack of its own. Then, for each line
 * that it reads, it emits again and says how many segments it has attached.
 */
#include <sillage.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    THREADS = 5000,
    STACK_SIZE = 128 << 10,
};

static void *emit(void *unused)
{
    sillage_event(test, tick);
    return unused;
}

static int count_segments(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512];
    int count = 0;

    while (fgets(line, sizeof line, maps))
        count += strstr(line, "/SYSV") != NULL;
    fclose(maps);
    return count;
}

int main(void)
{
    char *stacks = mmap(NULL, (size_t)THREADS * STACK_SIZE, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    for (size_t index = 0; index < THREADS; index++) {
        pthread_attr_t settings;
        pthread_t thread;

        pthread_attr_init(&settings);
        pthread_attr_setstack(&settings, stacks + index * STACK_SIZE, STACK_SIZE);
        if (pthread_create(&thread, &settings, emit, NULL) || pthread_join(thread, NULL))
            abort();
    }
    do {
        emit(NULL);
        printf("%d\n", count_segments());
        fflush(stdout);
    } while (getchar() != EOF);
    return 0;
}
