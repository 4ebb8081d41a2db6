/*
 * Nothing but a system call can tell whether a system call is allowed, and a seccomp filter may
 * kill the process for asking. So the library stands in front of the two functions through which
 * filters are installed, reads each one first, and stops its own system calls if need be.
 */
#include "probe/clearance.h"
#include "probe/private.h"
#include "probe/real_time.h"
#include "probe/thread.h"
#include "shared/variadic.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#if defined(__x86_64__) && defined(__LP64__)
#define CAN_ENTER_KERNEL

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
#define CAN_ENTER_KERNEL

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

#ifdef CAN_ENTER_KERNEL
/* Programs also make these calls with arguments that are meant to fail, to see what exists. */
static enum filter_verdict judge(long number, const long arguments[6], unsigned *reasons)
{
    const int first = (int)arguments[0];
    const bool is_mode = number == SYS_prctl && first == PR_SET_SECCOMP;
    const bool is_strict = is_mode ? (int)arguments[1] == SECCOMP_MODE_STRICT
                                   : number == SYS_seccomp && first == SECCOMP_SET_MODE_STRICT &&
                                         !(int)arguments[1] && !arguments[2];
    const struct sock_fprog *filter = seccomp_filter_in_call(number, arguments);
    const enum filter_verdict verdict =
        filter ? seccomp_judge(filter, &(uint32_t){0}) : FILTER_UNREAD;

    if (is_strict ||
        (number == SYS_prctl && first == PR_SET_TSC && (int)arguments[1] == PR_TSC_SIGSEGV))
        *reasons = BAN_SANDBOX | BAN_NO_CLOCK;
    else if (verdict == FILTER_FORBIDS_TRACING)
        *reasons = BAN_SANDBOX;
    return verdict;
}

static long pass_on(long number, const long arguments[6])
{
    unsigned reasons = 0;
    /* The child of vfork would put the ban on its parent, whose memory it shares. */
    const enum filter_verdict verdict =
        (number == SYS_prctl || number == SYS_seccomp) && !this_thread.vfork_depth
            ? judge(number, arguments, &reasons)
            : FILTER_UNREAD;

    if (reasons)
        stop_system_calls(reasons);
    else if (verdict == FILTER_FORBIDS_COUNTERS)
        STORE(&counters_forbidden, true, SEQ_CST);

    const long result = enter_kernel(number, arguments);
    if ((unsigned long)result >= -4095UL) {
        errno = (int)-result;
        return -1;
    }
    if (verdict)
        clearance_add_filter();
    if (number == SYS_prctl && (int)arguments[0] == PR_SET_NAME)
        sillage_private_note_rename(pthread_self(), "");
    return result;
}

__attribute__((weak, no_sanitize_address)) SILLAGE_API long syscall(long sysno, ...)
{
    long arguments[6];

    READ_ARGUMENTS(sysno, arguments, 6);
    return pass_on(sysno, arguments);
}

__attribute__((weak)) SILLAGE_API int prctl(int option, ...)
{
    long arguments[6] = {option};

    READ_ARGUMENTS(option, arguments + 1, 4);
    return (int)pass_on(SYS_prctl, arguments);
}
#endif
