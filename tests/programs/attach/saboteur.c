/*
 * Preloaded into `record --pid`. Just before the step numbered STEP, of those by which the recorder
 * changes the process, it sends SIGUSR1 to process VICTIM if that is set, and otherwise kills the
 * recorder. It then makes the file `reached`. Of a run of steps of one kind, only every STRIDE-th
 * counts after the first few.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

static long number_in(const char *variable)
{
    return strtol(getenv(variable) ?: "0", NULL, 10);
}

static void step(long kind)
{
    static long steps, repeats, last_kind;
    char name[16];

    /* The standby would help the process, which must do without. */
    prctl(PR_GET_NAME, name);
    if (strcmp(name, "record-standby") == 0)
        _exit(0);
    repeats = kind == last_kind ? repeats + 1 : 0;
    last_kind = kind;
    if ((repeats > 2 && repeats % number_in("STRIDE")) || ++steps != number_in("STEP"))
        return;
    close(creat("reached", 0600));
    if (getenv("VICTIM"))
        kill((pid_t)number_in("VICTIM"), SIGUSR1);
    else
        kill(getpid(), SIGKILL);
}

static void before_request(long request)
{
    if (request == PTRACE_SEIZE || request == PTRACE_INTERRUPT || request == PTRACE_SETREGSET ||
        request == PTRACE_SETSIGMASK || request == PTRACE_DETACH || request == PTRACE_SYSCALL ||
        request == PTRACE_CONT)
        step(request);
}

long ptrace(enum __ptrace_request request, ...)
{
    va_list rest;

    va_start(rest, request);
    const pid_t thread = va_arg(rest, pid_t);
    void *address = va_arg(rest, void *), *data = va_arg(rest, void *);
    va_end(rest);
    before_request(request);
    return ((__typeof__(&ptrace))dlsym(RTLD_NEXT, "ptrace"))(request, thread, address, data);
}

/* Only writes to a process's memory have such offsets. */
ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset)
{
    if (offset > 1L << 32)
        step(PTRACE_POKETEXT);
    return syscall(SYS_pwrite64, fd, buf, n, offset);
}
