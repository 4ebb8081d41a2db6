#include "shared/seccomp.h"

#include "shared/digits.h"
#include "shared/loader_calls.h"
#include "shared/ring/futex.h"

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/shm.h>

/* Elsewhere, a filter's test of the architecture may go either way. */
#if defined(__x86_64__) && defined(__LP64__)
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define OWN_ARCHITECTURE AUDIT_ARCH_AARCH64
#else
#define OWN_ARCHITECTURE ANY_ARGUMENT
#endif

#define ANY ANY_ARGUMENT
#define CALL_WITH(name, need, ...)      \
    {                                   \
#name, SYS_##name, CALL_##need, \
        {                               \
            __VA_ARGS__                 \
        }                               \
    }
#define CALL(name, need) CALL_WITH(name, need, ANY, ANY, ANY, ANY)

const struct needed_call needed_calls[] = {
#ifdef SYS_shmget
    CALL(shmget, MUST_WORK),
    CALL_WITH(shmat, MUST_WORK, ANY, ANY, 0, ANY),
    CALL_WITH(shmat, MUST_WORK, ANY, ANY, SHM_RDONLY, ANY),
    CALL(shmctl, MUST_WORK),
    CALL(shmdt, MUST_WORK),
#endif
#ifdef SYS_mmap
    CALL_WITH(mmap, MUST_WORK, 0, ANY, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS),
    CALL_WITH(mmap, MAY_FAIL, 0, ANY, PROT_READ | PROT_WRITE, MAP_SHARED),
#endif
    CALL(munmap, MUST_WORK),
    CALL(madvise, MAY_FAIL),
    CALL(mremap, MAY_FAIL),
    CALL_WITH(futex, MUST_WORK, ANY, FUTEX_OPERATION_WAIT, ANY, ANY),
    CALL_WITH(futex, MUST_WORK, ANY, FUTEX_OPERATION_WAKE, ANY, ANY),
    CALL_WITH(prctl, MUST_WORK, PR_GET_NAME, ANY, ANY, ANY),
    CALL(getpid, MUST_WORK),
    CALL(gettid, MUST_WORK),
    CALL(getuid, MUST_WORK),
    CALL(geteuid, MUST_WORK),
    CALL(getgid, MUST_WORK),
    CALL(getresuid, MUST_WORK),
    CALL(getresgid, MUST_WORK),
    CALL(clock_gettime, MUST_WORK),
    CALL(sched_yield, MAY_FAIL),
    CALL(nanosleep, MAY_FAIL),
    CALL(ppoll, MAY_FAIL),
    CALL(getcpu, MAY_FAIL),
    CALL(uname, MAY_FAIL),
    CALL(membarrier, MAY_FAIL),
    CALL_WITH(kill, MAY_FAIL, ANY, 0, ANY, ANY),
    CALL_WITH(tgkill, MAY_FAIL, ANY, ANY, 0, ANY),
    CALL_WITH(prlimit64, MAY_FAIL, 0, RLIMIT_LOCKS, 0, ANY),
    CALL_WITH(openat, MAY_FAIL, AT_FDCWD, ANY, O_RDONLY | O_CLOEXEC, ANY),
    CALL_WITH(openat, MAY_FAIL, AT_FDCWD, ANY, O_RDWR | O_CLOEXEC | O_NOFOLLOW, ANY),
    CALL(close, MAY_FAIL),
    CALL(lseek, MAY_FAIL),
    CALL(read, MAY_FAIL),
    CALL(preadv, MAY_FAIL),
    CALL(process_vm_readv, MAY_FAIL),
    CALL(readlinkat, MAY_FAIL),
#ifdef SYS_newfstatat
    CALL(newfstatat, MAY_FAIL),
#endif
#ifdef SYS_readlink
    CALL(readlink, MAY_FAIL),
    CALL(stat, MAY_FAIL),
#endif
    CALL(perf_event_open, OF_COUNTERS),
    CALL(ioctl, OF_COUNTERS),
    CALL(fcntl, OF_COUNTERS),
};

const size_t needed_call_count = sizeof needed_calls / sizeof *needed_calls;

enum filter_verdict seccomp_judge_action(const struct needed_call *call, uint32_t action)
{
    action &= SECCOMP_RET_ACTION_FULL;
    if (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG ||
        (action == SECCOMP_RET_ERRNO && call->need != CALL_MUST_WORK))
        return FILTER_ALLOWS_TRACING;
    return call->need == CALL_OF_COUNTERS ? FILTER_FORBIDS_COUNTERS : FILTER_FORBIDS_TRACING;
}

/* A word of struct seccomp_data, or ANY. */
static int64_t load_word(const struct needed_call *call, uint32_t offset)
{
    const uint32_t index = (offset - offsetof(struct seccomp_data, args)) / 8;
    const bool is_low = (offset % 8 == 0) == (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);

    if (offset == offsetof(struct seccomp_data, nr))
        return call->number;
    if (offset == offsetof(struct seccomp_data, arch))
        return OWN_ARCHITECTURE;
    if (index >= 4 || call->arguments[index] == ANY)
        return ANY;
    return (uint32_t)((int64_t)call->arguments[index] >> (is_low ? 0 : 32));
}

static bool jump_is_taken(const struct sock_filter *step, uint32_t value)
{
    switch (BPF_OP(step->code)) {
    case BPF_JEQ:
        return value == step->k;
    case BPF_JGT:
        return value > step->k;
    case BPF_JGE:
        return value >= step->k;
    default:
        return value & step->k;
    }
}

enum {
    /* Each costs a little of a stack that may be small. */
    MOST_OPEN_BRANCHES = 128,
    MOST_STEPS = 16 * BPF_MAXINSNS,
};

/* Follows both ways of a jump that depends on something unknown, and gives the worst end. */
enum filter_verdict seccomp_judge_call(const struct sock_fprog *filter,
                                       const struct needed_call *call)
{
    enum filter_verdict worst = FILTER_ALLOWS_TRACING, verdict;
    uint16_t open_branches[MOST_OPEN_BRANCHES];
    size_t open_count = 0, at = 0;
    int64_t value = 0;

    for (int steps = 0; steps < MOST_STEPS && at < filter->len; steps++) {
        const struct sock_filter *step = &filter->filter[at++];

        if (step->code == (BPF_RET | BPF_K)) {
            verdict = seccomp_judge_action(call, step->k);
            worst = verdict < worst ? verdict : worst;
            if (!open_count)
                return worst;
            at = open_branches[--open_count];
            value = ANY;
        } else if (step->code == (BPF_LD | BPF_W | BPF_ABS)) {
            value = load_word(call, step->k);
        } else if (step->code == (BPF_ALU | BPF_AND | BPF_K)) {
            value = !step->k ? 0 : value == ANY ? ANY : value & step->k;
        } else if (step->code == (BPF_JMP | BPF_JA)) {
            at += step->k;
        } else if (BPF_CLASS(step->code) != BPF_JMP) {
            if (BPF_CLASS(step->code) == BPF_RET)
                break;
            value = ANY;
        } else if (value != ANY && BPF_SRC(step->code) == BPF_K) {
            at += jump_is_taken(step, (uint32_t)value) ? step->jt : step->jf;
        } else if (open_count < MOST_OPEN_BRANCHES) {
            open_branches[open_count++] = at + step->jt;
            at += step->jf;
        } else {
            break;
        }
    }
    return seccomp_judge_action(call, SECCOMP_RET_KILL);
}

enum filter_verdict seccomp_judge(const struct sock_fprog *filter, uint32_t *obstacle)
{
    enum filter_verdict worst = FILTER_ALLOWS_TRACING;

    for (uint32_t index = 0; index < needed_call_count; index++) {
        const enum filter_verdict verdict = seccomp_judge_call(filter, &needed_calls[index]);

        if (verdict == FILTER_FORBIDS_TRACING) {
            *obstacle = index;
            return verdict;
        }
        worst = verdict < worst ? verdict : worst;
    }
    return worst;
}

const struct sock_fprog *seccomp_filter_in_call(long number, const long arguments[6])
{
    const struct sock_fprog *filter = (const void *)arguments[2];
    const bool installs =
        number == SYS_prctl
            ? (int)arguments[0] == PR_SET_SECCOMP && (int)arguments[1] == SECCOMP_MODE_FILTER
            : number == SYS_seccomp && (int)arguments[0] == SECCOMP_SET_MODE_FILTER;

    return installs && filter && filter->filter ? filter : NULL;
}

/* The list of groups, which comes before, has no useful bound. So the file is read in pieces. */
static uint32_t read_filter_count(const char *status_path, bool *is_exact)
{
    static const char key[] = "\nSeccomp_filters:";
    enum {
        OVERLAP = 64
    };
    const int file = loader_open(status_path, 0);
    uint32_t count = FILTER_COUNT_UNKNOWN;
    char text[OVERLAP + 1536 + 1];

    if (file < 0)
        return count;
    memset(text, ' ', OVERLAP);
    for (long size; (size = loader_read(file, text + OVERLAP, sizeof text - OVERLAP - 1)) > 0;) {
        text[OVERLAP + size] = 0;

        const char *found = strstr(text, key);
        if (found && strchr(found + 1, '\n')) {
            count = read_digits(&(const char *){found + sizeof key - 1}, 10);
            *is_exact = true;
            break;
        }
        /* A kernel without seccomp has no such line, and one before 5.9 only gives the mode. */
        if (count == FILTER_COUNT_UNKNOWN || !count)
            count = strstr(text, "\nSeccomp:\t2") != NULL;
        memmove(text, text + size, OVERLAP);
    }
    loader_close(file);
    return count;
}

uint32_t seccomp_count_filters(const char *status_path)
{
    return read_filter_count(status_path, &(bool){false});
}

long seccomp_count_exactly(void)
{
    bool is_exact = false;
    const uint32_t count = read_filter_count("/proc/thread-self/status", &is_exact);

    return is_exact || !count ? (long)count : -1;
}
