/*
 * schedule() runs fibers to their ends, and calls another function right after each. The first
 * fiber makes a traced call and the second none. One of those functions has a large frame.
 */
#include <ucontext.h>

#define APART __attribute__((noipa))
#define UNTRACED __attribute__((no_instrument_function))

static volatile int sink;

static APART void in_fiber(void)
{
    sink++;
}

static APART void in_small_frame(void)
{
    sink++;
}

static APART void in_large_frame(void)
{
    volatile char room[100000];

    room[sink] = 1;
    sink += room[sink];
}

static UNTRACED void busy(void)
{
    in_fiber();
    sink++;
}

static UNTRACED void idle(void)
{
}

static UNTRACED void run(void (*body)(void))
{
    static char stack[65536];
    static ucontext_t fiber, home;

    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber.uc_link = &home;
    makecontext(&fiber, body, 0);
    swapcontext(&home, &fiber);
}

static APART void schedule(void)
{
    run(busy);
    in_large_frame();
    run(idle);
    in_small_frame();
    sink++;
}

UNTRACED int main(void)
{
    schedule();
    return 0;
}
