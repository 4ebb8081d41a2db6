#include "session/attach/sandbox.h"

#include "session/attach/tracee.h"
#include "session/discovery/filters.h"

#include <linux/seccomp.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#define ANY ANY_ARGUMENT
#define CALL(name, need)                \
    {                                   \
#name, SYS_##name, CALL_##need, \
        {                               \
            ANY, ANY, ANY, ANY          \
        }                               \
    }

/* Beyond those of any tracing: the errand's, the loader's, and those that fetch patches. */
static const struct needed_call loading_calls[] = {
    {"rt_sigprocmask", SYS_rt_sigprocmask, CALL_MUST_WORK, {SIG_SETMASK, ANY, 0, 8}},
    CALL(rt_sigreturn, MUST_WORK),
    CALL(restart_syscall, MUST_WORK),
#ifdef SYS_newfstatat
    CALL(mmap, MAY_FAIL),
    CALL(fstat, MAY_FAIL),
    CALL(recvfrom, MAY_FAIL),
    CALL(sendto, MAY_FAIL),
#endif
    CALL(mprotect, MAY_FAIL),
    CALL(brk, MAY_FAIL),
    CALL(futex, MAY_FAIL),
    CALL(pread64, MAY_FAIL),
    CALL(getrandom, MAY_FAIL),
    CALL(memfd_create, MAY_FAIL),
    {"socket", SYS_socket, CALL_MAY_FAIL, {AF_UNIX, ANY, 0, ANY}},
    CALL(connect, MAY_FAIL),
    CALL(getsockopt, MAY_FAIL),
    CALL(setsockopt, MAY_FAIL),
    CALL(sendmsg, MAY_FAIL),
    CALL(recvmsg, MAY_FAIL),
};

struct filter_check {
    const struct image *image;
    struct clearance_answer *answer;
};

static struct error *refuse(pid_t pid, const char *reason, const char *remedy)
{
    AUTO_FREE char *who = procfs_describe(pid);

    return error_remedy(error_new("No library can be loaded into %s: %s", who, reason),
                        "%s--sample needs none.", remedy);
}

static struct error *judge(const struct filter_check *check, const struct sock_fprog *filter)
{
    uint32_t obstacle = 0;
    const enum filter_verdict verdict = seccomp_judge(filter, &obstacle);
    const char *forbidden = verdict == FILTER_FORBIDS_TRACING ? needed_calls[obstacle].name : NULL;

    for (size_t index = 0; !forbidden && index < COUNT_OF(loading_calls); index++) {
        if (seccomp_judge_call(filter, &loading_calls[index]) == FILTER_FORBIDS_TRACING)
            forbidden = loading_calls[index].name;
    }
    if (verdict < check->answer->verdict)
        check->answer->verdict = verdict;
    if (!forbidden)
        return NULL;

    AUTO_FREE char *reason = format_string("its seccomp filter forbids %s()", forbidden);
    return refuse(check->image->pid, reason, "Allow that call. ");
}

/* Threads mostly have the same filters, so those of the thread before are not judged again. */
static struct error *judge_thread(const struct filter_check *check, pid_t thread,
                                  struct buffer *previous)
{
    AUTO_FREE struct sock_filter *steps = allocate(BPF_MAXINSNS, sizeof *steps);
    long length, index = 0;

    for (; (length = ptrace(PTRACE_SECCOMP_GET_FILTER, thread, index, steps)) > 0; index++) {
        if (previous->size && memmem(previous->data, previous->size, steps, length * sizeof *steps))
            continue;
        TRY(judge(check, &(struct sock_fprog){length, steps}));
        buffer_append(previous, steps, length * sizeof *steps);
    }
    if (errno != ENOENT && errno != ESRCH && procfs_count_filters(thread))
        return refuse(check->image->pid, "this kernel does not show its seccomp filter", "");
    return NULL;
}

static struct error *judge_every_thread(void *context)
{
    const struct filter_check *check = context;
    AUTO_BUFFER struct buffer judged = {0};
    tracee_vector tracees = {0};
    struct error *error = tracees_stop_all(check->image, 0, &tracees);

    VECTOR_FOR_EACH(tracee, &tracees) {
        if (!error && tracee->stop != TRACEE_HAS_ENDED)
            error = judge_thread(check, tracee->thread, &judged);
    }
    tracees_release(&tracees);
    return error;
}

static pid_t parent_of(pid_t pid)
{
    AUTO_FREE char *parent = procfs_status(pid, "PPid:");

    return parent ? (pid_t)strtol(parent, NULL, 10) : 0;
}

/* The eldest ancestor that has as many filters, and so the very same ones. */
static pid_t source_of_filters(pid_t pid, uint32_t count)
{
    for (pid_t parent; (parent = parent_of(pid)) && procfs_count_filters(parent) == count;)
        pid = parent;
    return pid;
}

/* A container's runtime gives the same filters to each process that it starts from outside. */
static bool has_own_filters(pid_t pid, uint32_t count)
{
    const pid_t theirs = source_of_filters(pid, count), own = source_of_filters(getpid(), count);

    return procfs_count_filters(getpid()) == count &&
           (theirs == own || (!parent_of(theirs) && !parent_of(own)));
}

/* The most that any thread has. FILTER_COUNT_UNKNOWN if one is in the strict mode. */
static uint32_t count_filters(pid_t pid)
{
    pid_vector threads = {0};
    uint32_t most = 0;

    procfs_list_threads(pid, &threads);
    VECTOR_FOR_EACH(thread, &threads) {
        AUTO_FREE char *mode = procfs_status(*thread, "Seccomp:");
        const uint32_t count = mode && *mode != '0' ? procfs_count_filters(*thread) : 0;

        if (mode && *mode == '0' + SECCOMP_MODE_STRICT)
            most = FILTER_COUNT_UNKNOWN;
        else if (count != FILTER_COUNT_UNKNOWN && count > most)
            most = count;
    }
    VECTOR_FREE(&threads);
    return most;
}

struct error *sandbox_check(const struct image *image, struct clearance_answer *answer)
{
    const uint32_t count = count_filters(image->pid);

    *answer = (struct clearance_answer){.filters = count, .verdict = FILTER_ALLOWS_TRACING};
    if (!count)
        return NULL;
    if (count == FILTER_COUNT_UNKNOWN)
        return refuse(image->pid, "it is in seccomp's strict mode", "");
    if (filters_can_be_read())
        return tracees_work_on(image->pid, judge_every_thread,
                               &(struct filter_check){image, answer});
    if (!has_own_filters(image->pid, count))
        return refuse(image->pid, "only root outside any sandbox can read its seccomp filter",
                      "Run `sillage record` as root, or from inside its sandbox. ");
    /* This process has made the loader's calls under them, and lives. */
    answer->verdict = filters_try_own(&answer->filters);
    return answer->verdict > FILTER_FORBIDS_TRACING
               ? NULL
               : refuse(image->pid, "its seccomp filter forbids calls that tracing needs", "");
}
