#include "session/discovery/filters.h"

#include "session/attach/tracee.h"
#include "session/discovery/procfs.h"
#include "session/discovery/side_process.h"
#include "shared/ring/clock.h"
#include "shared/segment.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum {
    LONGEST_STOP_NS = 500000000
};

static uint32_t count_own_filters(void)
{
    return seccomp_count_filters("/proc/thread-self/status");
}

/* A filter's EPERM or ENOSYS is told from the EINVAL or EFAULT that these arguments earn. */
static bool child_survives_calls(bool of_counters)
{
    const pid_t child = fork();
    int status = -1;

    if (child) {
        if (child > 0)
            waitpid(child, &status, 0);
        return !status;
    }
    prctl(PR_SET_DUMPABLE, 0);
    signal(SIGSYS, SIG_DFL);
    for (const struct needed_call *call = needed_calls; call < needed_calls + needed_call_count;
         call++) {
        const long *given = call->arguments;

        if ((call->need == CALL_OF_COUNTERS) == of_counters &&
            syscall(call->number, given[0], given[1], given[2], given[3], -1L, -1L) < 0 &&
            call->need == CALL_MUST_WORK && (errno == EPERM || errno == ENOSYS))
            _exit(1);
    }
    _exit(0);
}

enum filter_verdict filters_try_own(uint32_t *count)
{
    *count = count_own_filters();
    if (*count == FILTER_COUNT_UNKNOWN)
        return FILTER_UNREAD;
    if (*count && !child_survives_calls(false))
        return FILTER_FORBIDS_TRACING;
    return *count && !child_survives_calls(true) ? FILTER_FORBIDS_COUNTERS : FILTER_ALLOWS_TRACING;
}

char *filters_publish_own(const char *run_directory)
{
    struct verdict_file file;
    uint32_t count = count_own_filters();

    if (!count || !verdict_file_of_container(count, &file))
        return NULL;

    const enum filter_verdict verdict = filters_try_own(&count);
    AUTO_FREE char *path = format_string("%s/%s", run_directory, file.name);
    AUTO_CLOSE int out = verdict < FILTER_FORBIDS_COUNTERS
                             ? -1
                             : open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);

    if (out < 0 || fchmod(out, 0644) != 0 || dprintf(out, "%d", verdict) < 0)
        return NULL;
    /* After this, a program that has looked in vain looks again at its next tracepoint. */
    usleep((CLEARANCE_LOOK_NS + CLEARANCE_LOOK_NS / 4) / 1000);
    return TAKE(path);
}

/* The kernel shows a filter only to a process with none, and the machine's CAP_SYS_ADMIN. */
bool filters_can_be_read(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct capabilities[_LINUX_CAPABILITY_U32S_3] = {0};
    const ino_t first_user_namespace = 0xeffffffd;
    struct stat users;

    return syscall(SYS_capget, &header, capabilities) == 0 &&
           capabilities->effective & CAP_TO_MASK(CAP_SYS_ADMIN) && !count_own_filters() &&
           (stat("/proc/self/ns/user", &users) != 0 || users.st_ino == first_user_namespace) &&
           procfs_is_own();
}

struct filter_reading {
    pid_t pid;
    struct clearance_answer answer;
};

static int judge_each(struct filter_reading *reading)
{
    struct sock_filter steps[BPF_MAXINSNS];
    struct clearance_answer *answer = &reading->answer;
    enum filter_verdict worst = FILTER_ALLOWS_TRACING;
    long length;

    for (answer->filters = 0; (length = ptrace(PTRACE_SECCOMP_GET_FILTER, reading->pid,
                                               (long)answer->filters, steps)) > 0;
         answer->filters++) {
        const enum filter_verdict verdict =
            seccomp_judge(&(struct sock_fprog){length, steps}, &answer->obstacle);

        worst = verdict < worst ? verdict : worst;
    }
    if (errno != ENOENT)
        return errno;
    answer->verdict = worst;
    return 0;
}

/* In a side process, whose end lets go of a program that is too slow to stop. */
static int stop_and_judge(void *argument)
{
    struct filter_reading *reading = argument;
    struct tracee tracee = tracee_observe(reading->pid);
    AUTO(error_free)
    struct error *refusal = tracee_seize(&(struct image){.pid = reading->pid}, &tracee);

    if (refusal)
        return EBUSY;
    if (tracee_await(&tracee, monotonic_now() + LONGEST_STOP_NS) == STILL_RUNNING)
        return ETIMEDOUT;
    if (tracee.stop == TRACEE_HAS_ENDED)
        return ESRCH;

    const int failure = judge_each(reading);
    tracee_release(&tracee);
    return failure;
}

static struct clearance_answer judge(pid_t pid, uint32_t count)
{
    struct filter_reading reading = {pid, {count, FILTER_ALLOWS_TRACING, 0, true}};
    /* A program that has no /proc cannot tell that it has no filter. */
    const int failure = !count                  ? 0
                        : filters_can_be_read() ? side_process_run(-1, -1, stop_and_judge, &reading)
                                                : EPERM;

    return failure ? (struct clearance_answer){count, FILTER_UNREAD, failure, true}
                   : reading.answer;
}

static struct error *explain(pid_t pid, const struct clearance_answer *answer)
{
    AUTO_FREE char *who = procfs_describe(pid);

    if (answer->verdict == FILTER_FORBIDS_TRACING)
        return error_remedy(
            error_new("%s is not traced, because its seccomp filter forbids %s()", who,
                      needed_calls[answer->obstacle % needed_call_count].name),
            "Allow that call. Docker's default filter and systemd's @system-service allow all "
            "that tracing needs.");

    struct error *error =
        answer->obstacle == EPERM
            ? error_new("%s is not traced, because only root outside any sandbox can read its "
                        "seccomp filter",
                        who)
        : answer->obstacle == EBUSY
            ? error_new("%s is not traced: its seccomp filter cannot be read, as it is being "
                        "debugged or ptrace is forbidden",
                        who)
            : error_system((int)answer->obstacle,
                           "%s is not traced: its seccomp filter cannot be read", who);
    return error_remedy(error, "Trace it as root, or from inside its sandbox. If the filter allows "
                               "System V shared memory, you can instead set SILLAGE_TRUST_FILTER=1 "
                               "for the program.");
}

/* Opens the program's memory and reads its page. Leaves `*memory` at -1 if it is no such page. */
static struct error *read_page(pid_t pid, uintptr_t address, int *memory,
                               struct clearance_page *page)
{
    AUTO_CLOSE int file = procfs_open(pid, "mem", O_RDWR);
    const int failure = errno;

    if (file < 0 && failure != ENOENT && failure != ESRCH)
        return explain(
            pid, &(struct clearance_answer){.obstacle = filters_can_be_read() ? EBUSY : EPERM});
    if (file < 0 || pread(file, page, sizeof *page, (off_t)address) != sizeof *page ||
        page->magic != CLEARANCE_MAGIC)
        return NULL;

    AUTO_FREE char *who = procfs_describe(pid);
    if (page->version != CONTROL_VERSION)
        return error_remedy(error_new("%s has the library of another release of Sillage", who),
                            "Give it the library that belongs to this one.");
    if (page->state == CLEARANCE_USELESS)
        return error_remedy(error_new("%s is not traced: it entered a sandbox or real-time mode "
                                      "before a tracer had read its seccomp filter",
                                      who),
                            "Set the session up and start it before that program.");
    *memory = file;
    file = -1;
    return NULL;
}

static bool write_word(int memory, uintptr_t address, uint32_t word)
{
    return pwrite(memory, &word, sizeof word, (off_t)address) == sizeof word;
}

static bool give_answer(int memory, uintptr_t page, const struct clearance_answer *answer)
{
    const size_t size = offsetof(struct clearance_answer, is_given);

    return pwrite(memory, answer, size, (off_t)(page + offsetof(struct clearance_page, answer))) ==
               (ssize_t)size &&
           (answer->verdict < FILTER_FORBIDS_COUNTERS ||
            write_word(memory, page + offsetof(struct clearance_page, gate),
                       CLEARANCE_GATE_OPEN)) &&
           write_word(memory, page + offsetof(struct clearance_page, answer.is_given), true);
}

/* Another tracer may have lacked the privilege. */
static bool is_final(const struct clearance_answer *answer, uint32_t count)
{
    return answer->is_given && answer->filters >= count && answer->verdict != FILTER_UNREAD;
}

/* To try again at every round would keep the tracer from all its other work. */
static bool still_cannot_stop(pid_t pid, const struct clearance_answer *answer)
{
    return answer->is_given && answer->verdict == FILTER_UNREAD && answer->obstacle == ETIMEDOUT &&
           procfs_is_uninterruptible(pid);
}

struct error *filters_clear(pid_t pid, uintptr_t address, enum clearance_outcome *outcome)
{
    AUTO_CLOSE int memory = -1;
    struct clearance_page page;

    *outcome = CLEARANCE_IS_MOOT;
    TRY(read_page(pid, address, &memory, &page));

    const uint32_t count = procfs_count_filters(pid);
    if (memory < 0 || count == FILTER_COUNT_UNKNOWN)
        return NULL;
    if (!is_final(&page.answer, count) && !still_cannot_stop(pid, &page.answer)) {
        page.answer = judge(pid, count);
        if (!give_answer(memory, address, &page.answer) && page.answer.verdict != FILTER_UNREAD)
            page.answer = (struct clearance_answer){.obstacle = errno};
        *outcome = page.state == CLEARANCE_AWAITED ? CLEARED_IN_TIME : CLEARED_LATE;
    }
    return page.answer.verdict < FILTER_FORBIDS_COUNTERS ? explain(pid, &page.answer) : NULL;
}

struct error *filters_foresee(pid_t pid, uintptr_t address)
{
    AUTO_CLOSE int memory = -1;
    struct clearance_page page;
    const uint32_t count = procfs_count_filters(pid);

    TRY(read_page(pid, address, &memory, &page));
    if (memory < 0 || !count)
        return NULL;
    if (is_final(&page.answer, count))
        return page.answer.verdict == FILTER_FORBIDS_TRACING ? explain(pid, &page.answer) : NULL;
    return filters_can_be_read() ? NULL
                                 : explain(pid, &(struct clearance_answer){.obstacle = EPERM});
}
