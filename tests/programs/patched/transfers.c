/* Leaves calls by other ways than returning. Its argument says which. */
#include "counted.h"

#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

#define FUNCTIONS(each)                                                                      \
    each(leaf) each(dive) each(yield) each(fiber) each(handle) each(list_frames) each(spawn) \
        each(wait_for_ever)
FUNCTIONS(DECLARE_COUNT)

static volatile int sink;
static sigjmp_buf landing;
static ucontext_t scheduler, fibers[3];

KEPT void leaf(void)
{
    COUNT(leaf);
}

KEPT void dive(int depth, void (*at_bottom)(void))
{
    COUNT(dive);
    if (depth)
        dive(depth - 1, at_bottom);
    else
        at_bottom();
    sink++;
}

static void jump_out(void)
{
    siglongjmp(landing, 1);
}

static void jump(void)
{
    for (volatile int round = 0; round < 2000; round++) {
        if (!sigsetjmp(landing, 0))
            dive(5, jump_out);
        leaf();
    }
}

static int running;

KEPT void yield(void)
{
    COUNT(yield);
    swapcontext(&fibers[running], &scheduler);
    sink++;
}

KEPT void fiber(void)
{
    COUNT(fiber);
    for (int round = 0; round < 10; round++)
        dive(round, yield);
}

static void switch_stacks(void)
{
    for (volatile int index = 0; index < 3; index++) {
        getcontext(&fibers[index]);
        fibers[index].uc_stack = (stack_t){.ss_sp = malloc(1 << 17), .ss_size = 1 << 17};
        fibers[index].uc_link = &scheduler;
        makecontext(&fibers[index], fiber, 0);
    }
    for (volatile int turn = 0; turn < 33; turn++) {
        running = turn % 3;
        swapcontext(&scheduler, &fibers[running]);
        leaf();
    }
}

KEPT void handle(int number)
{
    COUNT(handle);
    dive(number % 2, leaf);
    sink++;
}

static void take_signals(void)
{
    signal(SIGALRM, handle);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
    while (__atomic_load_n(&handle_calls, __ATOMIC_RELAXED) < 50)
        dive(3, leaf);
    signal(SIGALRM, SIG_IGN);
}

extern const char __executable_start[], etext[];

static void print_address(const char *address)
{
    if (address >= __executable_start && address < etext)
        printf("frame %tx\n", address - __executable_start);
    else
        puts("frame elsewhere");
}

static _Unwind_Reason_Code print_frame(struct _Unwind_Context *frame, void *unused)
{
    (void)unused;
    print_address((const char *)_Unwind_GetIP(frame));
    return _URC_NO_REASON;
}

KEPT void list_frames(void)
{
    static const int limits[] = {1, 4, 700};
    static void *frames[700];

    COUNT(list_frames);
    _Unwind_Backtrace(print_frame, NULL);
    for (int turn = 0; turn < 3; turn++) {
        const int count = backtrace(frames, limits[turn]);

        for (int index = 0; index < count; index++)
            print_address(frames[index]);
    }
}

static void list_frames_for(int number)
{
    list_frames();
    sink += number;
}

static void raise_signal(void)
{
    raise(SIGUSR1);
    sink++;
}

KEPT void who_calls(void)
{
    print_address(__builtin_return_address(0));
}

static void look_back(void)
{
    dive(3, list_frames);
    dive(600, list_frames);
    signal(SIGUSR1, list_frames_for);
    dive(2, raise_signal);
    dive(0, who_calls);
}

KEPT void become_true(void)
{
    execl("/bin/true", "true", NULL);
    _exit(1);
}

KEPT void spawn(int shares_memory)
{
    int status = -1;

    COUNT(spawn);

    const pid_t child = shares_memory ? vfork() : fork();
    if (!child)
        become_true();
    waitpid(child, &status, 0);
    CHECK(status == 0);
}

static void start_programs(void)
{
    for (int round = 0; round < 4; round++) {
        spawn(round % 2);
        leaf();
    }
}

KEPT void wait_for_ever(void)
{
    COUNT(wait_for_ever);
    while (pause())
        continue;
}

static void clean_up(void *has_run)
{
    *(int *)has_run = 1;
}

static void *be_cancelled(void *has_run)
{
    pthread_cleanup_push(clean_up, has_run);
    dive(3, wait_for_ever);
    pthread_cleanup_pop(0);
    return NULL;
}

static void cancel(void)
{
    pthread_t thread;
    int has_run = 0;
    void *result;

    pthread_create(&thread, NULL, be_cancelled, &has_run);
    pthread_cancel(thread);
    pthread_join(thread, &result);
    CHECK(result == PTHREAD_CANCELED && has_run);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {{"longjmp", jump},        {"fibers", switch_stacks}, {"signals", take_signals},
                {"backtrace", look_back}, {"exec", start_programs},  {"cancel", cancel}};

    for (size_t index = 0; argc == 2 && index < sizeof ways / sizeof *ways; index++)
        if (strcmp(ways[index].name, argv[1]) == 0)
            ways[index].run();
    leaf();
    FUNCTIONS(PRINT_COUNT)
    return 0;
}
