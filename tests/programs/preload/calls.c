/* Built with -finstrument-functions. Each argument names a way to call or leave functions. */
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static jmp_buf escape;
static ucontext_t outside, inside;
static volatile int sink;

static APART void leaf(void)
{
    sink++;
}

static inline __attribute__((always_inline)) void inlined(void)
{
    longjmp(escape, 1);
}

static APART void thrower(int depth)
{
    if (depth)
        thrower(depth - 1);
    if (sink >= 0)
        inlined();
}

static APART void jump(void)
{
    for (volatile int round = 0; round < 2; round++)
        if (!setjmp(escape))
            thrower(1);
    leaf();
}

static APART void recursive_jump(int depth)
{
    if (depth == 2 && sink >= 0)
        longjmp(escape, 1);
    if (depth || !setjmp(escape))
        recursive_jump(depth + 1);
}

static APART void deep(int depth)
{
    if (depth)
        deep(depth - 1);
    sink++;
}

static APART void handler(int number)
{
    (void)number;
    leaf();
}

static APART void signalled(char *stack, size_t size)
{
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = size}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    leaf();
}

static APART void *worker(void *stack)
{
    signalled(stack, 65536);
    return NULL;
}

static APART void coroutine(void)
{
    swapcontext(&inside, &outside);
    leaf();
}

static APART void resume(void)
{
    swapcontext(&outside, &inside);
}

static APART void use_plugin(const char *path)
{
    void *plugin = dlopen(path, RTLD_NOW);

    if (!plugin)
        exit(3);
    ((void (*)(void))dlsym(plugin, "plugin_run"))();
    dlclose(plugin);
}

int main(int argc, char **argv)
{
    static char coroutine_stack[65536];
    char signal_stack[65536];
    pthread_t thread;

    for (int index = 1; index < argc; index++) {
        const char *what = argv[index];

        if (!strcmp(what, "jump")) {
            jump();
        } else if (!strcmp(what, "recursive-jump")) {
            recursive_jump(0);
        } else if (!strcmp(what, "deep")) {
            deep(19999);
        } else if (!strcmp(what, "signal")) {
            pthread_create(&thread, NULL, worker, signal_stack);
            pthread_join(thread, NULL);
        } else if (!strcmp(what, "coroutine")) {
            getcontext(&inside);
            inside.uc_stack =
                (stack_t){.ss_sp = coroutine_stack, .ss_size = sizeof coroutine_stack};
            inside.uc_link = &outside;
            makecontext(&inside, coroutine, 0);
            resume();
            resume();
        } else if (!strcmp(what, "fork")) {
            if (fork())
                return wait(NULL) < 0;
        } else if (!strcmp(what, "exec")) {
            execv(argv[0], (char *[]){argv[0], argv[index + 1], NULL});
        } else {
            use_plugin(what);
        }
    }
    leaf();
    return 0;
}
