/* confine FILTER COMMAND...: runs the command under a seccomp filter, as a service manager does. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static struct sock_filter steps[256];
static size_t step_count;

static void load(size_t offset)
{
    steps[step_count++] = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset);
}

static void end_with(unsigned action)
{
    steps[step_count++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, action);
}

static void answer(const int *calls, size_t count, unsigned action)
{
    load(offsetof(struct seccomp_data, nr));
    for (size_t index = 0; index < count; index++) {
        steps[step_count++] =
            (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[index], 0, 1);
        end_with(action);
    }
}

static void kill_for_flags(int call, int argument, unsigned flags)
{
    load(offsetof(struct seccomp_data, nr));
    steps[step_count++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 3);
    load(offsetof(struct seccomp_data, args) + 8 * argument);
    steps[step_count++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, flags, 0, 1);
    end_with(SECCOMP_RET_KILL_PROCESS);
}

/* What the loader and libc's start need, and a program that only reads and writes. */
static const int least_calls[] = {
    SYS_execve,     SYS_brk,    SYS_mmap,       SYS_munmap,          SYS_mprotect,
    SYS_openat,     SYS_read,   SYS_pread64,    SYS_close,           SYS_newfstatat,
    SYS_fstat,      SYS_rseq,   SYS_prlimit64,  SYS_set_tid_address, SYS_set_robust_list,
    SYS_getrandom,  SYS_write,  SYS_exit_group, SYS_faccessat,       SYS_readlinkat,
#ifdef SYS_access
    SYS_arch_prctl, SYS_access, SYS_readlink,
#endif
};
static const int memory_calls[] = {SYS_shmget, SYS_shmat, SYS_shmctl, SYS_shmdt};
static const int rare_calls[] = {SYS_mount, SYS_reboot, SYS_perf_event_open};

int main(int argc, char **argv)
{
    const unsigned kill = SECCOMP_RET_KILL_PROCESS;

    if (argc < 3)
        return 2;
    if (strcmp(argv[1], "least") == 0) {
        kill_for_flags(SYS_openat, 2, O_WRONLY | O_RDWR | O_CREAT);
        kill_for_flags(SYS_mmap, 3, MAP_SHARED);
        answer(least_calls, COUNT(least_calls), SECCOMP_RET_ALLOW);
        end_with(kill);
    } else if (strcmp(argv[1], "usual") == 0) {
        /* As systemd's MemoryDenyWriteExecute= does, it looks at arguments. */
        kill_for_flags(SYS_shmat, 2, 0100000);
        answer(rare_calls, COUNT(rare_calls), kill);
    } else {
        answer(memory_calls, COUNT(memory_calls),
               strcmp(argv[1], "refuse-ipc") == 0 ? SECCOMP_RET_ERRNO | EPERM : kill);
    }
    end_with(SECCOMP_RET_ALLOW);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){step_count, steps}) != 0)
        return 2;
    return execvp(argv[2], argv + 2);
}
