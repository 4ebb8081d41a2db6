/* Emits events from under every kind of frame. With `damage`, from stacks that are nonsense. */
#include "path.h"

#include <alloca.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    STACK_SIZE = 256 << 10,
    INTERRUPTIONS = 300,
    OFTEN = 40, /* enough for the library to remember a stack */
};

static const char *way;
static const struct path *volatile waiting; /* for what takes no argument */
static volatile size_t unknown_size = 100;
static volatile int interruptions;
static sigjmp_buf escape;

#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

static FRAME void in_leaf(const struct path *caller)
{
    ENTER(caller);
    tell_path(way, &here);
}

#define THROUGH(name, declarations)                   \
    static FRAME void name(const struct path *caller) \
    {                                                 \
        ENTER(caller);                                \
        declarations;                                 \
        in_leaf(&here);                               \
        KEEP(&here);                                  \
    }

THROUGH(in_plain, )
THROUGH(in_alloca, KEEP(alloca(unknown_size)))
THROUGH(in_realigned, _Alignas(256) char wide[256]; KEEP(wide); KEEP(alloca(unknown_size)))
THROUGH(in_large, char large[600000]; KEEP(large))

/* Calls from one stack pointer, however deep it was itself called. */
static FRAME void in_filler(const struct path *caller)
{
    static uintptr_t goal;
    const uintptr_t frame = (uintptr_t)__builtin_frame_address(0);

    ENTER(caller);
    goal = goal ?: frame - 20000;
    KEEP(alloca(frame - goal));
    in_leaf(&here);
    KEEP(&here);
}

/* The return addresses that the first leaves on the stack are still there under the second. */
#define ABOVE_FILLER(name, size)                      \
    static FRAME void name(const struct path *caller) \
    {                                                 \
        char untouched[size];                         \
                                                      \
        ENTER(caller);                                \
        KEEP(untouched);                              \
        in_filler(&here);                             \
        KEEP(&here);                                  \
    }

ABOVE_FILLER(in_shallow, 1024)
ABOVE_FILLER(in_deeper, 8192)

static FRAME void in_turn(const struct path *caller)
{
    static void (*const volatile turns[])(const struct path *) = {in_shallow, in_deeper};

    ENTER(caller);
    for (volatile int round = 0; round < 2 * OFTEN; round = round + 1)
        turns[round / OFTEN](&here);
}

static FRAME int in_comparison(const void *left, const void *right)
{
    ENTER(waiting);
    in_leaf(&here);
    return *(const char *)left - *(const char *)right;
}

static FRAME void in_sort(const struct path *caller)
{
    ENTER(caller);
    waiting = &here;
    qsort((char[]){2, 1}, 2, 1, in_comparison);
    waiting = NULL;
}

static FRAME void *in_thread(void *unused)
{
    in_alloca(&(struct path){__func__, NULL});
    return unused;
}

static FRAME void in_handler(int number)
{
    ENTER(waiting);
    in_leaf(&here);
    interruptions++;
    if (number == SIGSEGV)
        siglongjmp(escape, 1);
}

static void handle(int number, int flags)
{
    sigaction(number, &(struct sigaction){.sa_handler = in_handler, .sa_flags = flags}, NULL);
}

static FRAME void in_raise(const struct path *caller)
{
    ENTER(caller);
    waiting = &here;
    raise(SIGUSR1);
    waiting = NULL;
}

/* With optimization, the fault is at its very first instruction. */
static FRAME __attribute__((no_sanitize("undefined", "address"))) void in_fault(volatile int *bad)
{
    *bad = 0;
}

static FRAME void in_crash(const struct path *caller)
{
    ENTER(caller);
    waiting = &(struct path){"in_fault", &here};
    if (!sigsetjmp(escape, 1))
        in_fault(NULL);
    waiting = NULL;
}

static FRAME __attribute__((noreturn)) void in_ending(const struct path *caller)
{
    ENTER(caller);
    in_leaf(&here);
    _exit(0);
}

/* Its return address is past its last instruction. */
static FRAME void in_child(const struct path *caller)
{
    ENTER(caller);
    in_ending(&here);
}

static FRAME void busy_leaf(void)
{
    _Alignas(64) char wide[64];
    struct timespec now;

    KEEP(wide);
    KEEP(alloca(unknown_size));
    KEEP(strlen(way));
    clock_gettime(CLOCK_MONOTONIC, &now);
}

/* The timer stops it in prologues, epilogues, the PLT, libc and the vDSO. */
static FRAME void in_spin(const struct path *caller)
{
    ENTER(caller);
    waiting = &here;
    interruptions = 0;
    handle(SIGALRM, 0);
    while (interruptions < INTERRUPTIONS) {
        const int before = interruptions;

        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 100}, NULL);
        while (interruptions == before)
            busy_leaf();
    }
    waiting = NULL;
}

static FRAME void in_recursion(int depth)
{
    if (depth)
        in_recursion(depth - 1);
    else
        in_leaf(NULL);
    KEEP(&depth);
}

/* Calls its second argument with its first, and keeps a frame pointer as JIT compilers do. */
static FRAME void in_generator(const struct path *caller)
{
#ifdef __x86_64__
    static const uint8_t code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd6, 0x5d, 0xc3};
#else
    static const uint32_t code[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0020, 0xa8c17bfd, 0xd65f03c0};
#endif
    char *page = mmap(NULL, sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    ENTER(caller);
    KEEP(alloca(unknown_size));
    memcpy(page, code, sizeof code);
    __builtin___clear_cache(page, page + sizeof code);
    ((void (*)(const struct path *, void (*)(const struct path *)))(void *)page)(&here, in_leaf);
    KEEP(&here);
}

/* It has a page that can't be read at each end. */
static char *fenced_stack(void)
{
    const size_t fence = 1 << 16;
    char *start = mmap(NULL, STACK_SIZE + 2 * fence, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    mprotect(start + fence, STACK_SIZE, PROT_READ | PROT_WRITE);
    return start + fence;
}

static void run_fiber(void (*function)(void), char *stack)
{
    static ucontext_t fiber, back;

    getcontext(&fiber);
    fiber.uc_stack = (stack_t){stack, .ss_size = STACK_SIZE};
    fiber.uc_link = &back;
    makecontext(&fiber, function, 0);
    swapcontext(&back, &fiber);
}

static FRAME void in_fiber(void)
{
    in_plain(&(struct path){__func__, NULL});
    KEEP(way);
}

static char *damaged_stack;

static uintptr_t nonsense(const void *near)
{
    void *const functions[] = {in_plain, in_alloca, in_realigned, in_large, qsort, malloc, raise};

    switch (random() % 6) {
    case 0:
        return random() % 3;
    case 1:
        return (uintptr_t)random() << random() % 34;
    case 2:
        return (uintptr_t)near + (random() % 64 - 16) * sizeof near;
    case 3:
        return (uintptr_t)damaged_stack + STACK_SIZE + (random() % 20000 - 100) * sizeof near;
    default:
        return (uintptr_t)functions[random() % (sizeof functions / sizeof *functions)] +
               random() % 150;
    }
}

/* Overwrites everything from its own return address up, and puts it back after the event. */
static FRAME __attribute__((no_sanitize_address)) void in_damage(void)
{
    static uintptr_t saved[STACK_SIZE / sizeof(uintptr_t)];
    volatile uintptr_t *const from = __builtin_dwarf_cfa();
    const size_t count = (uintptr_t *)(damaged_stack + STACK_SIZE) - from;

    for (size_t at = 0; at < count; at++) {
        saved[at] = from[at];
        from[at] = nonsense((void *)&from[at]);
    }
    in_leaf(NULL);
    for (size_t at = 0; at < count; at++)
        from[at] = saved[at];
}

static FRAME void damage_often(void)
{
    KEEP(alloca(unknown_size));
    for (int round = 0; round < 5000; round++)
        in_damage();
}

#define WAY(name, statement) (way = #name, statement)

FRAME int main(int argc, char **argv)
{
    ENTER(NULL);
    pthread_t thread;

    if (argc > 1 && strcmp(argv[1], "damage") == 0) {
        WAY(damage, run_fiber(damage_often, damaged_stack = fenced_stack()));
        return 0;
    }
    for (volatile int round = 0; round < OFTEN; round = round + 1) {
        WAY(plain, in_plain(&here));
        WAY(alloca, in_alloca(&here));
        WAY(realigned, in_realigned(&here));
        WAY(large, in_large(&here));
        WAY(library, in_sort(&here));
        WAY(deep, in_recursion(1000));
    }
    WAY(stale, in_turn(&here));
    WAY(thread, pthread_create(&thread, NULL, in_thread, NULL));
    pthread_join(thread, NULL);
    handle(SIGUSR1, 0);
    WAY(signal, in_raise(&here));
    sigaltstack(&(stack_t){fenced_stack(), .ss_size = STACK_SIZE}, NULL);
    handle(SIGUSR1, SA_ONSTACK);
    WAY(signal_stack, in_raise(&here));
    handle(SIGSEGV, 0);
    WAY(fault, in_crash(&here));
    WAY(timer, in_spin(&here));
    WAY(fiber, run_fiber(in_fiber, fenced_stack()));
    WAY(generated, in_generator(&here));
    if (!fork())
        WAY(child, in_child(&here));
    wait(NULL);
    return 0;
}
