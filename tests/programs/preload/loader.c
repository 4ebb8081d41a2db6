/*
 * Two threads load and unload a library without pause.
 * For each byte of input, a signal handler in one of them reaches a tracepoint.
 */
#include <sillage.h>

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static sem_t handled;

static void handle(int number)
{
    sillage_event(loader, signalled, sillage_int(number, number));
    sem_post(&handled);
}

static void *churn(void *path)
{
    for (void *library; (library = dlopen(path, RTLD_NOW));)
        dlclose(library);
    _exit(1);
}

int main(int argc, char **argv)
{
    pthread_t threads[2];

    signal(SIGUSR1, handle);
    sem_init(&handled, 0, 0);
    setlinebuf(stdout);
    for (int index = 0; index < 2; index++)
        pthread_create(&threads[index], NULL, churn, argv[argc - 1]);
    puts("ready");
    for (int round = 0; getchar() != EOF; round++) {
        pthread_kill(threads[round % 2], SIGUSR1);
        sem_wait(&handled);
        puts("fired");
    }
    _exit(0);
}
