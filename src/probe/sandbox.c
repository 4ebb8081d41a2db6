/*
 * Nothing but a system call can tell whether a system call is allowed, and a seccomp filter may
 * kill the process for asking. So the library stands in front of the two functions through which
 * filters are installed, reads each one first, and seals the process if need be.
 */
#include "probe/seal.h"
#include "probe/thread.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/prctl.h>

#if defined(__x86_64__) && defined(__LP64__)
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64

static long enter_kernel(long number, const long arguments[6])
{
    register long fourth __asm__("r10") = arguments[3], fifth __asm__("r8") = arguments[4],
                         sixth __asm__("r9") = arguments[5];

    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(fourth),
                       "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
    return number;
}
#elif defined(__aarch64__)
#define OWN_ARCHITECTURE AUDIT_ARCH_AARCH64

static long enter_kernel(long number, const long arguments[6])
{
    register long x0 __asm__("x0") = arguments[0], x1 __asm__("x1") = arguments[1],
                     x2 __asm__("x2") = arguments[2], x3 __asm__("x3") = arguments[3],
                     x4 __asm__("x4") = arguments[4], x5 __asm__("x5") = arguments[5],
                     x8 __asm__("x8") = number;

    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5), "r"(x8)
                     : "memory");
    return x0;
}
#endif

#ifdef OWN_ARCHITECTURE
#define COUNT(array) (sizeof(array) / sizeof *(array))

/* Without one of these, the next change of rules would end the recording that is under way. */
static const uint32_t essential_calls[] = {
    SYS_futex,  SYS_mmap,   SYS_munmap,    SYS_madvise,   SYS_shmget,      SYS_shmat,
    SYS_shmdt,  SYS_shmctl, SYS_getpid,    SYS_gettid,    SYS_geteuid,     SYS_getuid,
    SYS_getgid, SYS_prctl,  SYS_getresuid, SYS_getresgid, SYS_sched_yield,
};

/* These may fail, as long as that is all that happens. */
static const uint32_t optional_calls[] = {
    SYS_membarrier, SYS_kill,  SYS_tgkill,    SYS_openat,           SYS_close,
    SYS_lseek,      SYS_read,  SYS_preadv,    SYS_readlinkat,       SYS_newfstatat,
    SYS_ioctl,      SYS_fcntl, SYS_prlimit64, SYS_process_vm_readv, SYS_perf_event_open,
#ifdef SYS_readlink
    SYS_readlink,   SYS_stat,
#endif
};

/* What the filter does to a call. One that depends on the arguments counts as the worst. */
static uint32_t action_for(const struct sock_fprog *filter, uint32_t call)
{
    uint32_t value = 0;

    for (size_t at = 0; at < filter->len; at++) {
        const struct sock_filter *step = &filter->filter[at];

        switch (step->code) {
        case BPF_LD | BPF_W | BPF_ABS:
            if (step->k > offsetof(struct seccomp_data, arch))
                return SECCOMP_RET_KILL;
            value = step->k == offsetof(struct seccomp_data, nr) ? call : OWN_ARCHITECTURE;
            break;
        case BPF_JMP | BPF_JA:
            at += step->k;
            break;
        case BPF_JMP | BPF_JEQ | BPF_K:
            at += value == step->k ? step->jt : step->jf;
            break;
        case BPF_JMP | BPF_JGT | BPF_K:
            at += value > step->k ? step->jt : step->jf;
            break;
        case BPF_JMP | BPF_JGE | BPF_K:
            at += value >= step->k ? step->jt : step->jf;
            break;
        case BPF_JMP | BPF_JSET | BPF_K:
            at += value & step->k ? step->jt : step->jf;
            break;
        case BPF_RET | BPF_K:
            return step->k & SECCOMP_RET_ACTION_FULL;
        default:
            return SECCOMP_RET_KILL;
        }
    }
    return SECCOMP_RET_KILL;
}

static bool lets_through(uint32_t action)
{
    return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG;
}

static bool tolerates_tracing(const struct sock_fprog *filter)
{
    for (size_t index = 0; index < COUNT(essential_calls); index++) {
        if (!lets_through(action_for(filter, essential_calls[index])))
            return false;
    }
    for (size_t index = 0; index < COUNT(optional_calls); index++) {
        const uint32_t action = action_for(filter, optional_calls[index]);

        if (!lets_through(action) && action != SECCOMP_RET_ERRNO)
            return false;
    }
    return true;
}

/* Programs also make these calls with arguments that are meant to fail, to see what exists. */
static unsigned reasons_to_seal(long number, const long arguments[6])
{
    const int first = (int)arguments[0];
    const bool is_mode = number == SYS_prctl && first == PR_SET_SECCOMP;
    const bool is_strict = is_mode ? (int)arguments[1] == SECCOMP_MODE_STRICT
                                   : number == SYS_seccomp && first == SECCOMP_SET_MODE_STRICT &&
                                         !(int)arguments[1] && !arguments[2];
    const bool is_filter = is_mode ? (int)arguments[1] == SECCOMP_MODE_FILTER
                                   : number == SYS_seccomp && first == SECCOMP_SET_MODE_FILTER;
    const struct sock_fprog *filter = (const void *)arguments[2];

    if (is_strict ||
        (number == SYS_prctl && first == PR_SET_TSC && (int)arguments[1] == PR_TSC_SIGSEGV))
        return SEAL_SANDBOX | SEAL_NO_CLOCK;
    return is_filter && filter && filter->filter && !tolerates_tracing(filter) ? SEAL_SANDBOX : 0;
}

static long pass_on(long number, const long arguments[6])
{
    const unsigned reasons =
        number == SYS_prctl || number == SYS_seccomp ? reasons_to_seal(number, arguments) : 0;

    /* The child of vfork would seal its parent, whose memory it shares. */
    if (reasons && !this_thread.vfork_depth)
        seal_process(reasons);

    const long result = enter_kernel(number, arguments);
    if ((unsigned long)result < -4095UL)
        return result;
    errno = (int)-result;
    return -1;
}

/* Like libc's, these two read every argument that might be there. */
__attribute__((weak, no_sanitize_address)) SILLAGE_API long syscall(long sysno, ...)
{
    long arguments[6];
    va_list list;

    va_start(list, sysno);
    for (int index = 0; index < 6; index++)
        arguments[index] = va_arg(list, long);
    va_end(list);
    return pass_on(sysno, arguments);
}

__attribute__((weak)) SILLAGE_API int prctl(int option, ...)
{
    long arguments[6] = {option};
    va_list list;

    va_start(list, option);
    for (int index = 1; index < 5; index++)
        arguments[index] = va_arg(list, long);
    va_end(list);
    return (int)pass_on(SYS_prctl, arguments);
}
#endif
