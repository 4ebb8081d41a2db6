/* What the programs of tests/analysis/random_program.py share. None of it is traced as a call. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sillage.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define HIDDEN static __attribute__((no_instrument_function, unused))

/* Of each step: just before and just after it begins, and just before and just after it ends. */
static long long marks[STEPS][4];
static __attribute__((unused)) jmp_buf jumps[STEPS];
static struct fiber {
    ucontext_t own, home;
} fibers[STEPS];
static struct sillage_emitter *begin_at_run_time, *end_at_run_time;

HIDDEN long long now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

HIDDEN void mark(int step, int which)
{
    marks[step][which] = now();
}

HIDDEN void work(int step, long long nanoseconds)
{
    for (mark(step, 1); mark(step, 2), marks[step][2] < marks[step][1] + nanoseconds;) {
    }
}

/* With FREEZE, the recorder is stopped meanwhile, so that most of these are lost. */
HIDDEN void flood(void)
{
    if (getenv("FREEZE"))
        kill(getppid(), SIGSTOP);
    for (int count = getenv("FLOOD") ? 20000 : 0; count--;)
        sillage_event(gen, filler, sillage_int(count, count));
    if (getenv("FREEZE"))
        kill(getppid(), SIGCONT);
}

HIDDEN void emit(struct sillage_emitter *emitter, int id, int step)
{
    sillage_emitter_emit(emitter, (union sillage_value[]){{.i = id}, {.i = step}}, 2);
}

HIDDEN void make_fiber(int step, void (*body)(void))
{
    getcontext(&fibers[step].own);
    fibers[step].own.uc_stack = (stack_t){.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
    fibers[step].own.uc_link = &fibers[step].home;
    makecontext(&fibers[step].own, body, 0);
}

HIDDEN void *resume(void *fiber)
{
    swapcontext(&((struct fiber *)fiber)->home, &((struct fiber *)fiber)->own);
    return NULL;
}

HIDDEN void yield(int step)
{
    swapcontext(&fibers[step].own, &fibers[step].home);
}

HIDDEN void on_another_thread(void *(*body)(void *), void *argument)
{
    pthread_t thread;

    pthread_create(&thread, NULL, body, argument);
    pthread_join(thread, NULL);
}

HIDDEN void *release(void *block)
{
    free(block);
    return NULL;
}

static union lock {
    _Alignas(64) pthread_mutex_t mutex;
    pthread_rwlock_t rwlock;
} locks[STEPS];

/* glibc sets this bit of the lock's word when a thread waits. */
#define CONTEND_FOR(kind, take, wait, word)                                             \
    HIDDEN void *wait_for_##kind(void *lock)                                            \
    {                                                                                   \
        mark((union lock *)lock - locks, 0);                                            \
        pthread_##kind##_##wait(lock);                                                  \
        mark((union lock *)lock - locks, 3);                                            \
        pthread_##kind##_unlock(lock);                                                  \
        return NULL;                                                                    \
    }                                                                                   \
    HIDDEN void contend_for_##kind(int step)                                            \
    {                                                                                   \
        pthread_t thread;                                                               \
                                                                                        \
        pthread_##kind##_##take(&locks[step].kind);                                     \
        pthread_create(&thread, NULL, wait_for_##kind, &locks[step]);                   \
        while (!(__atomic_load_n(&locks[step].kind.__data.word, __ATOMIC_RELAXED) & 2)) \
            usleep(50);                                                                 \
        work(step, 200000);                                                             \
        pthread_##kind##_unlock(&locks[step].kind);                                     \
        pthread_join(thread, NULL);                                                     \
    }
CONTEND_FOR(mutex, lock, lock, __lock)
CONTEND_FOR(rwlock, rdlock, wrlock, __readers)

HIDDEN void start(void)
{
    begin_at_run_time = sillage_emitter_create("gen:emitted_begin", "id: i32, step: i32",
                                               SILLAGE_INFO, SILLAGE_ROLE_ASYNC_BEGIN, NULL);
    end_at_run_time = sillage_emitter_create("gen:emitted_end", "id: i32, last: i32", SILLAGE_INFO,
                                             SILLAGE_ROLE_ASYNC_END, NULL);
}

HIDDEN void print_marks(void)
{
    for (int step = 0; step < STEPS; step++)
        printf("%lld %lld %lld %lld\n", marks[step][0], marks[step][1], marks[step][2],
               marks[step][3]);
}
