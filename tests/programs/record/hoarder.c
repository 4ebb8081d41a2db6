/*
 * Starts threads that stop for good in mid-record, as those of a frozen program do, until one gets
 * no lane. Then it prints "stuck".
 */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sillage.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static sem_t settled;
static bool refused;

static void stay(int number)
{
    (void)number;
    sem_post(&settled);
    for (;;)
        pause();
}

static void *emit(void *unreadable)
{
    sillage_event(test, stuck, sillage_bytes(data, unreadable, 64));
    refused = true;
    sem_post(&settled);
    return NULL;
}

int main(void)
{
    void *unreadable = mmap(NULL, 64, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    sem_init(&settled, 0, 0);
    signal(SIGSEGV, stay);
    while (!refused && pthread_create(&(pthread_t){0}, NULL, emit, unreadable) == 0)
        sem_wait(&settled);
    puts("stuck");
    fflush(stdout);
    pause();
}
