/*
 * Preloaded into a command of `record` that may install a seccomp filter and then start others, as
 * bubblewrap does. Without root, that moment is the only one at which a filter can be read. The
 * verdict goes into the recording's token, which the programs under the filter inherit.
 */
#include "shared/recording.h"
#include "shared/variadic.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

/* `record` put this library last. A container that the command starts may not have its file. */
__attribute__((constructor)) static void leave_environment(void)
{
    char *list = getenv("LD_PRELOAD"), *separator = list ? strrchr(list, ':') : NULL;

    if (separator)
        *separator = 0;
    else
        unsetenv("LD_PRELOAD");
}

/* Before the filter is installed, as it may forbid this. False if the token stays as it was. */
static bool add_to_token(const struct sock_fprog *filter, struct rlimit *before)
{
    if (getrlimit(RLIMIT_LOCKS, before) != 0 || before->rlim_cur != recording_token_inherited(true))
        return false;

    struct recording_token token = recording_token_unpack(before->rlim_cur);
    const uint32_t count = seccomp_count_filters("/proc/thread-self/status");
    const enum filter_verdict verdict = seccomp_judge(filter, &(uint32_t){0});

    if (count != token.filters || count == RECORDING_MOST_FILTERS)
        return false;
    token.filters++;
    token.verdict = verdict < token.verdict ? verdict : token.verdict;
    return !setrlimit(RLIMIT_LOCKS,
                      &(struct rlimit){recording_token_pack(&token), before->rlim_max});
}

static long pass_on(long number, const long arguments[6])
{
    static long (*next)(long, ...);
    const struct sock_fprog *filter = seccomp_filter_in_call(number, arguments);
    struct rlimit before;

    next = next ?: (__typeof__(next))dlsym(RTLD_NEXT, "syscall");

    const bool is_added = filter && add_to_token(filter, &before);
    const long result = next(number, arguments[0], arguments[1], arguments[2], arguments[3],
                             arguments[4], arguments[5]);
    if (result < 0 && is_added) {
        const int failure = errno;

        setrlimit(RLIMIT_LOCKS, &before);
        errno = failure;
    }
    return result;
}

EXPORTED long syscall(long sysno, ...)
{
    long arguments[6];

    READ_ARGUMENTS(sysno, arguments, 6);
    return pass_on(sysno, arguments);
}

EXPORTED int prctl(int option, ...)
{
    long arguments[6] = {option};

    READ_ARGUMENTS(option, arguments + 1, 4);
    return (int)pass_on(SYS_prctl, arguments);
}
