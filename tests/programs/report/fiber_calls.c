/* Two threads that make calls, one of which now and then changes to a fiber and back. */
#include <pthread.h>
#include <stdlib.h>
#include <ucontext.h>

static ucontext_t own, fiber;
static volatile unsigned sink;

__attribute__((noinline)) static void leaf(void)
{
    sink++;
}

__attribute__((noinline)) static void *call_often(void *count)
{
    for (long i = 0; i < (long)count; i++)
        leaf();
    return NULL;
}

__attribute__((noinline)) static void take_turn(ucontext_t *from, ucontext_t *to)
{
    call_often((void *)(random() % 2000));
    swapcontext(from, to);
    leaf();
}

static void run_fiber(void)
{
    for (;;)
        take_turn(&fiber, &own);
}

int main(int argc, char **argv)
{
    static char stack[1 << 18];
    const long calls = argc > 1 ? atol(argv[1]) : 0;
    pthread_t thread;

    pthread_create(&thread, NULL, call_often, (void *)calls);
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&fiber, run_fiber, 0);
    for (long i = 0; i < calls / 2000; i++)
        take_turn(&own, &fiber);
    call_often((void *)calls);
    return pthread_join(thread, NULL);
}
