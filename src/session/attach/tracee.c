#include "session/attach/tracee.h"

#include "base/first_line.h"
#include "base/map.h"
#include "session/attach/permission.h"
#include "session/drain/drain.h"
#include "shared/ring/clock.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

enum {
    STOP_PATIENCE_NS = 2000000000,
    /* Between looks for something that sends no signal. */
    LOOK_PERIOD_NS = 20000000,
    MOST_REGISTER_BYTES = 32 << 10,
    STACK_REACH = 64 << 10,
    CALL_STOP_MARK = 0x80,
};

struct tracee_work {
    struct error *(*work)(void *);
    void *context;
};

static void *do_work(void *argument)
{
    const struct tracee_work *job = argument;

    return job->work(job->context);
}

/*
 * An exec waits until the tracer has collected the other threads, and the tracer's next attempt to
 * seize one waits for the exec. So they are collected from outside the tracing thread.
 */
static void collect_dead_threads(pid_t pid)
{
    pid_vector threads = {0};

    procfs_list_threads(pid, &threads);
    VECTOR_FOR_EACH(thread, &threads) {
        if (*thread != pid && procfs_state(*thread) == 'Z')
            waitid(P_PID, *thread, &(siginfo_t){0}, WEXITED | WNOHANG | __WALL);
    }
    VECTOR_FREE(&threads);
}

struct error *tracees_work_on(pid_t pid, struct error *(*work)(void *), void *context)
{
    struct tracee_work job = {work, context};
    sigset_t suspension, before;
    pthread_t thread;
    void *error = NULL;

    /* Ctrl-Z would leave the other process stopped too. */
    sigemptyset(&suspension);
    sigaddset(&suspension, SIGTSTP);
    pthread_sigmask(SIG_BLOCK, &suspension, &before);

    const int failure = start_quiet_thread(&thread, do_work, &job);
    while (!failure && pthread_timedjoin_np(thread, &error, &(struct timespec){time(NULL) + 1, 0}))
        collect_dead_threads(pid);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure ? error_system(failure, "Cannot start a thread") : error;
}

uint64_t tracee_soon(void)
{
    return monotonic_now() + STOP_PATIENCE_NS;
}

struct tracee tracee_observe(pid_t thread)
{
    AUTO_FREE char *path = format_string("/proc/%d/syscall", thread);
    struct tracee tracee = {.thread = thread};
    struct thread_call *call = &tracee.call;
    char line[256];

    read_first_line(path, line, sizeof line);
    if (sscanf(line, "%ld %" SCNx64 " %" SCNx64 " %*s %*s %*s %*s %" SCNx64 " %" SCNx64,
               &call->number, &call->arguments[0], &call->arguments[1], &call->sp, &call->pc) != 5)
        call->number = NO_CALL;
    return tracee;
}

/* A thread of a recorder, this one or one that was killed, lets go only at the very end of its
 * life. */
static bool may_have_had_recorder(pid_t thread)
{
    AUTO_FREE char *tracer = procfs_status(thread, "TracerPid:");
    const pid_t id = tracer ? (pid_t)strtol(tracer, NULL, 10) : 0;
    const uint64_t program = procfs_program_inode(id);

    return id && (!program || program == procfs_program_inode(getpid()));
}

static bool seize(pid_t thread)
{
    /* Without this option, a stop at a system call turns into a SIGTRAP if the tracer dies. */
    if (ptrace(PTRACE_SEIZE, thread, 0, PTRACE_O_TRACESYSGOOD) != 0)
        return false;
    ptrace(PTRACE_INTERRUPT, thread, 0, 0);
    return true;
}

struct error *tracee_seize(const struct image *image, struct tracee *tracee)
{
    if (seize(tracee->thread))
        return NULL;

    const bool may_settle = may_have_had_recorder(tracee->thread);
    /* Its tracer may have let go between the failure and that look. */
    if (seize(tracee->thread))
        return NULL;

    const int number = errno;
    const char state = procfs_state(tracee->thread);
    tracee->stop = TRACEE_HAS_ENDED;
    if (number == ESRCH || !state || state == 'Z' || state == 'X')
        return NULL;

    return error_code(permission_explain(image->pid, tracee->thread, number),
                      may_settle ? IMAGE_MAY_SETTLE : 0);
}

static enum tracee_stop classify(const siginfo_t *status, int *signal)
{
    *signal = 0;
    if (status->si_code != CLD_TRAPPED)
        return TRACEE_HAS_ENDED;
    if (status->si_status >> 8 == PTRACE_EVENT_STOP)
        return (status->si_status & 0xff) == SIGTRAP ? STOPPED_ON_REQUEST : STOPPED_WITH_PROCESS;
    if (status->si_status == (SIGTRAP | CALL_STOP_MARK))
        return STOPPED_AT_CALL;
    *signal = status->si_status;
    return STOPPED_FOR_SIGNAL;
}

/* A status that was collected is cleared, and a signal in it would be lost with the tracer. */
static bool look_for_stop(struct tracee *tracee)
{
    siginfo_t status = {0};

    if (tracee->stop != STILL_RUNNING)
        return true;
    if (waitid(P_PID, tracee->thread, &status, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) !=
        0)
        tracee->stop = TRACEE_HAS_ENDED;
    else if (status.si_pid)
        tracee->stop = classify(&status, &tracee->signal);
    if (processor_can_attach &&
        (tracee->stop == STOPPED_ON_REQUEST || tracee->stop == STOPPED_FOR_SIGNAL))
        processor_hide_interruption(tracee);
    return tracee->stop != STILL_RUNNING;
}

enum tracee_stop tracee_await(struct tracee *tracee, uint64_t deadline)
{
    sigset_t news;

    sigemptyset(&news);
    sigaddset(&news, SIGCHLD);
    while (!look_for_stop(tracee) && monotonic_now() < deadline) {
        /* The end of a process's first thread is not reported while it has others. */
        if (sigtimedwait(&news, NULL, &(struct timespec){.tv_nsec = LOOK_PERIOD_NS}) < 0 &&
            procfs_state(tracee->thread) == 'Z')
            tracee->stop = TRACEE_HAS_ENDED;
    }
    return tracee->stop;
}

static enum tracee_stop resume(struct tracee *tracee, int request, uint64_t deadline)
{
    tracee->call.number = NO_CALL;
    tracee->stop = ptrace(request, tracee->thread, 0, (long)tracee->signal) == 0 ? STILL_RUNNING
                                                                                 : TRACEE_HAS_ENDED;
    return tracee_await(tracee, deadline);
}

enum tracee_stop tracee_go_on(struct tracee *tracee, uint64_t deadline)
{
    return resume(tracee, PTRACE_SYSCALL, deadline);
}

enum tracee_stop tracee_coast(struct tracee *tracee, uint64_t deadline)
{
    return resume(tracee, PTRACE_CONT, deadline);
}

void tracee_release(struct tracee *tracee)
{
    if (!look_for_stop(tracee) || tracee->stop == TRACEE_HAS_ENDED)
        return;
    if (processor_can_attach)
        processor_before_release(tracee);
    ptrace(PTRACE_DETACH, tracee->thread, 0, (long)tracee->signal);
    tracee->stop = TRACEE_HAS_ENDED;
}

static uint64_t signals_of(const struct tracee *tracee, const char *label)
{
    AUTO_FREE char *set = procfs_status(tracee->thread, label);

    return set ? strtoull(set, NULL, 16) : 0;
}

int tracee_find_idle_signal(const struct tracee *tracee, uint64_t mask)
{
    static const int ignored_by_default[] = {SIGURG, SIGWINCH};
    const uint64_t in_use = mask | signals_of(tracee, "SigCgt:") | signals_of(tracee, "ShdPnd:");

    for (size_t index = 0; index < COUNT_OF(ignored_by_default); index++) {
        if (!(in_use >> (ignored_by_default[index] - 1) & 1))
            return ignored_by_default[index];
    }
    return 0;
}

bool tracee_awaits_handler(const struct tracee *tracee)
{
    const uint64_t arriving = tracee->signal ? UINT64_C(1) << (tracee->signal - 1) : 0;
    const uint64_t pending = signals_of(tracee, "SigPnd:") | signals_of(tracee, "ShdPnd:");

    return (arriving || pending) &&
           (arriving | (pending & ~signals_of(tracee, "SigBlk:"))) & signals_of(tracee, "SigCgt:");
}

/* Gives through `*added` how many threads were new. */
static struct error *seize_new_threads(const struct image *image, struct map *seen,
                                       tracee_vector *tracees, size_t *added)
{
    pid_vector threads = {0};
    struct error *error = NULL;

    *added = 0;
    procfs_list_threads(image->pid, &threads);
    VECTOR_FOR_EACH(thread, &threads) {
        if (error || map_get(seen, *thread))
            continue;

        struct tracee *tracee = VECTOR_ADD(tracees);
        *tracee = tracee_observe(*thread);
        error = tracee_seize(image, tracee);
        map_set(seen, *thread, true);
        ++*added;
    }
    VECTOR_FREE(&threads);
    return error;
}

struct error *tracee_explain_delay(const struct image *image, const struct tracee *tracee)
{
    AUTO_FREE char *who = procfs_describe(image->pid);

    return error_code(error_remedy(error_new("Thread %d of %s does not stop", tracee->thread, who),
                                   "It may be waiting for a disk, or be frozen. Try again later."),
                      IMAGE_MAY_SETTLE);
}

static struct error *await_all(const struct image *image, tracee_vector *tracees, uint64_t deadline)
{
    VECTOR_FOR_EACH(tracee, tracees) {
        if (tracee_await(tracee, deadline) == STILL_RUNNING)
            return tracee_explain_delay(image, tracee);
    }
    return NULL;
}

/* A stopped thread starts no other, so a look that finds none new is the last. */
struct error *tracees_stop_all(const struct image *image, pid_t spared, tracee_vector *tracees)
{
    const uint64_t deadline = tracee_soon();
    struct map seen = {0};
    struct error *error = NULL;

    map_set(&seen, spared, true);
    for (size_t added = 1; added && !error;) {
        error = seize_new_threads(image, &seen, tracees, &added);

        /* Even after a failure, so that each interrupted call is seen to. */
        struct error *delay = await_all(image, tracees, deadline);
        error_free(error ? delay : NULL);
        error = error ?: delay;
    }
    map_free(&seen);
    return error;
}

void tracees_release(tracee_vector *tracees)
{
    VECTOR_FOR_EACH(tracee, tracees)
        tracee_release(tracee);
    VECTOR_FREE(tracees);
}

size_t tracee_read_registers(pid_t thread, int set, void *bytes, size_t size)
{
    struct iovec room = {bytes, size};

    return ptrace(PTRACE_GETREGSET, thread, (long)set, &room) == 0 ? room.iov_len : 0;
}

bool tracee_read_all_registers(pid_t thread, int set, struct buffer *bytes)
{
    bytes->size = tracee_read_registers(thread, set, buffer_reserve(bytes, MOST_REGISTER_BYTES),
                                        MOST_REGISTER_BYTES);
    return bytes->size;
}

bool tracee_write_registers(pid_t thread, int set, const void *bytes, size_t size)
{
    return ptrace(PTRACE_SETREGSET, thread, (long)set, &(struct iovec){(void *)bytes, size}) == 0;
}

void tracee_read_stack(const struct image *image, uint64_t sp, struct buffer *stack)
{
    stack->size = 0;

    const ssize_t size = pread(image->memory, buffer_reserve(stack, STACK_REACH), STACK_REACH,
                               (off_t)(sp & -(uint64_t)sizeof sp));
    stack->size = size > 0 ? size : 0;
}
