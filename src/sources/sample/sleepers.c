#include "sources/sample/sleepers.h"

#include "base/first_line.h"
#include "sources/sample/blind_walk.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/syscall.h>

enum {
    ARGUMENT_COUNT = 6,
};

/* The system calls in which threads are commonly found. */
static const struct {
    long number;
    const char *name;
} calls[] = {
/* clang-format off */
#define CALL(name) {SYS_##name, #name}
    CALL(futex), CALL(read), CALL(write), CALL(epoll_pwait), CALL(ppoll), CALL(pselect6),
    CALL(clock_nanosleep), CALL(nanosleep), CALL(wait4), CALL(waitid), CALL(accept4),
    CALL(connect), CALL(recvfrom), CALL(recvmsg), CALL(recvmmsg), CALL(sendto), CALL(sendmsg),
    CALL(sendmmsg), CALL(sendfile), CALL(splice), CALL(readv), CALL(writev), CALL(pread64),
    CALL(pwrite64), CALL(preadv), CALL(pwritev), CALL(copy_file_range), CALL(openat), CALL(close),
    CALL(getdents64), CALL(statx), CALL(unlinkat), CALL(mkdirat), CALL(renameat2), CALL(fsync),
    CALL(fdatasync), CALL(sync), CALL(syncfs), CALL(msync), CALL(fallocate), CALL(ftruncate),
    CALL(flock), CALL(fcntl), CALL(ioctl), CALL(munmap), CALL(mprotect), CALL(madvise),
    CALL(clone), CALL(clone3), CALL(execve), CALL(exit_group), CALL(rt_sigsuspend),
    CALL(rt_sigtimedwait), CALL(restart_syscall), CALL(msgrcv),
    CALL(msgsnd), CALL(mq_timedreceive), CALL(mq_timedsend), CALL(io_getevents),
    CALL(io_uring_enter), CALL(membarrier),
#if defined(__x86_64__) || defined(__aarch64__)
    CALL(accept), CALL(semtimedop), CALL(semop), CALL(mmap),
#endif
#ifdef __x86_64__
    CALL(epoll_wait), CALL(poll), CALL(select), CALL(pause), CALL(vfork), CALL(open), CALL(unlink),
    CALL(rename), CALL(mkdir), CALL(stat), CALL(lstat),
#endif
#ifdef SYS_newfstatat
    CALL(newfstatat),
#endif
    /* clang-format on */
};

/* A thread that is in no system call was stopped, or waits for a page of memory. */
static const char *call_name(long number)
{
    for (size_t at = 0; at < COUNT_OF(calls); at++) {
        if (calls[at].number == number)
            return calls[at].name;
    }
    return number < 0 ? NO_SYSTEM_CALL : "a system call";
}

/* vfork() keeps its return address in one of these. */
static void set_arguments(struct unwind_cursor *cursor, const uint64_t *arguments)
{
#ifdef __x86_64__
    static const uint8_t numbers[ARGUMENT_COUNT] = {5, 4, 1, 10, 8, 9};
#else
    static const uint8_t numbers[ARGUMENT_COUNT] = {0, 1, 2, 3, 4, 5};
#endif

    for (size_t at = 0; at < ARGUMENT_COUNT; at++)
        cursor->registers[numbers[at]] = arguments[at];
}

int sleeper_look(const struct stack_walker *walker, const struct sampled_task *task,
                 struct wait_sighting *sighting)
{
    char path[64], line[256] = "", *rest;
    uint64_t values[ARGUMENT_COUNT + 2] = {0};

    snprintf(path, sizeof path, "/proc/%" PRIu32 "/task/%" PRIu32 "/syscall", task->process->pid,
             task->tid);

    /* "running", or the call's number, its arguments if it is one, the stack and the instruction.
     */
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0 || read(file, line, sizeof line - 1) < 0)
        return errno;

    const long number = strtol(line, &rest, 10);
    if (rest == line)
        return EAGAIN;
    for (size_t at = number < 0 ? ARGUMENT_COUNT : 0; at < COUNT_OF(values); at++)
        values[at] = strtoull(rest, &rest, 16);

    struct unwind_cursor cursor = {.pc = values[ARGUMENT_COUNT + 1], .is_interrupted = true};
    set_arguments(&cursor, values);
    cursor.registers[REGISTER_STACK] = values[ARGUMENT_COUNT];
    sighting->call = call_name(number);
    sighting->stack = walk_sleeper(walker, task, cursor);
    return 0;
}

struct error *sleeper_explain_refusal(void)
{
    char scope[16];

    read_first_line("/proc/sys/kernel/yama/ptrace_scope", scope, sizeof scope);
    if (*scope > '0' && geteuid() != 0)
        return error_remedy(
            error_new("Some waits have no stacks, because kernel.yama.ptrace_scope is %s", scope),
            "Record as root, or run `sudo sysctl kernel.yama.ptrace_scope=0`. With 1, only a "
            "command that `record` starts can be looked at.");
    return error_remedy(
        error_new("Some waits have no stacks, because their process may not be looked at"),
        "One that has changed its user or made itself undumpable takes CAP_SYS_PTRACE.");
}
