#include "session/attach/errand.h"

#include "session/attach/safe_point.h"
#include "shared/ring/clock.h"

#include <linux/futex.h>
#include <linux/ptrace.h>
#include <signal.h>
#include <sys/syscall.h>

/* A thread that takes longer is left to finish by itself. */
#define ERRAND_PATIENCE_NS UINT64_C(60000000000)

enum {
    /* Code may keep data this far below its stack pointer. */
    RED_ZONE = 256,
    /* Below the frame, for a handler that runs just before or after the errand. */
    SPARE_STACK = 12 << 10,
    /* The signal by which glibc changes the user of every thread, while it holds a lock. */
    SIGNAL_OF_SETUID = 33,
    /* In case the errand spins on a lock that one of the other threads holds. */
    LONGEST_SILENCE_NS = 100000000,
    MOST_HOLDS = 20,
    /* As an argument of getpid(), which has none. */
    RELEASE_MARK = 0x52454c53,
};

struct errand_job {
    struct image *image;
    const struct loader *loader;
    const struct errand_order *order;
    struct thread_errand *errand;
    uint64_t code;
    struct safe_point point;
    struct return_frame frame;
    int last_signal; /* by which the errand tells of its end, or 0 */
    bool has_stack;
    tracee_vector others;
    unsigned holds_left; /* how many more times they may be stopped */
};

uint64_t errand_address_of(const struct thread_errand *errand, const void *part_of_memory)
{
    return errand->address + ((const char *)part_of_memory - (const char *)&errand->memory);
}

struct errand_step *errand_add_step(struct thread_errand *errand, uint64_t function, uint64_t first,
                                    uint64_t second, uint64_t third)
{
    errand->is_too_large |= errand->step_count == MOST_ERRAND_STEPS;

    struct errand_step *step =
        &errand->memory.steps[errand->is_too_large ? 0 : errand->step_count++];
    *step = (struct errand_step){function,
                                 {first, second, third},
                                 .destination = errand_address_of(errand, &errand->memory.ignored),
                                 .tested = UINT64_MAX};
    if (step > errand->memory.steps)
        step[-1].next = step[-1].next_if_zero = errand_address_of(errand, step);
    return step;
}

void errand_add_release(struct thread_errand *errand)
{
    errand_add_step(errand, errand->system_call, SYS_getpid, RELEASE_MARK, 0);
}

void *errand_add_data(struct thread_errand *errand, size_t size)
{
    const size_t start = errand->data_used;

    errand->data_used += (size + 7) & -(size_t)8;
    errand->is_too_large |= errand->data_used > ERRAND_DATA_SIZE;
    return errand->memory.data + (errand->is_too_large ? 0 : start);
}

uint64_t errand_add_string(struct thread_errand *errand, const char *text)
{
    char *copy = errand_add_data(errand, strlen(text) + 1);

    if (!errand->is_too_large)
        memcpy(copy, text, strlen(text) + 1);
    return errand_address_of(errand, copy);
}

/* A fault would kill the process if its signal were blocked. */
static uint64_t signals_to_block(void)
{
    static const int spared[] = {SIGSEGV, SIGBUS, SIGILL,          SIGFPE,
                                 SIGTRAP, SIGSYS, SIGNAL_OF_SETUID};
    uint64_t blocked = UINT64_MAX;

    for (size_t index = 0; index < COUNT_OF(spared); index++)
        blocked &= ~(UINT64_C(1) << (spared[index] - 1));
    return blocked;
}

static struct error *refuse(const struct errand_job *job, const char *reason)
{
    AUTO_FREE char *who = procfs_describe(job->image->pid);

    if (image_is_gone(job->image))
        return image_explain_loss(job->image);
    return error_remedy(error_new("No library can be loaded into %s: %s", who, reason),
                        "--sample needs none.");
}

/*
 * A stop at each system call would take most of an errand's time. So, where it can, the errand runs
 * freely and then sends itself a signal that the process ignores, which only a tracer notices.
 */
static void add_last_signal(struct errand_job *job)
{
    struct thread_errand *errand = job->errand;
    const uint64_t send = loader_find(job->image, &job->loader->libc, "tgkill");
    const pid_t process = procfs_inner_pid(job->image->pid),
                thread = procfs_inner_pid(errand->thread);

    if (send && process && thread && !procfs_count_filters(errand->thread))
        job->last_signal = tracee_find_idle_signal(&job->point.tracee, job->point.mask);
    if (!job->last_signal)
        return;
    errand->memory.header.blocked &= ~(UINT64_C(1) << (job->last_signal - 1));

    const struct errand_step *last =
        errand_add_step(errand, send, process, thread, job->last_signal);
    for (struct errand_step *step = errand->memory.steps; step < last; step++) {
        step->next = step->next ?: errand_address_of(errand, last);
        step->next_if_zero = step->next_if_zero ?: errand_address_of(errand, last);
    }
}

/* Writes only to memory that the thread does not use, and leaves the thread as it is. */
static struct error *prepare(struct errand_job *job)
{
    const struct safe_point *point = &job->point;
    const struct thread_registers *registers = &point->registers;
    struct thread_errand *errand = job->errand;
    struct return_frame *frame = &job->frame;

    if (!image_vouches_for(job->image, point->tracee.thread))
        return image_explain_loss(job->image);
    *errand = (struct thread_errand){
        .address = (registers->sp - RED_ZONE - sizeof errand->memory) & -UINT64_C(16),
        .copy = job->code + (errand_code_copy - errand_code),
        .system_call = loader_find(job->image, &job->loader->libc, "syscall"),
        .thread = point->tracee.thread};
    if (!processor_make_frame(errand->thread, registers, point->mask, errand->address, frame))
        return refuse(job, "it uses a shadow stack, or registers that cannot be saved");

    const bool has_time_left =
        registers_await_restart(registers) && registers->result == RESTART_WITH_TIME_LEFT;
    errand->memory.header = (struct errand_header){
        .blocked = point->mask | signals_to_block(),
        .mask = point->mask,
        .pc = registers->pc,
        .result_of_restart = has_time_left ? frame->result : 0,
        .steps = errand_address_of(errand, errand->memory.steps),
        .kept_by_kernel = {registers->call.arguments[0], registers->words[7]},
    };
    job->order->write_steps(errand, job->order->context);
    add_last_signal(job);
    if (errand->is_too_large)
        return refuse(job, "the path of Sillage's folder is too long");
    if (frame->address - SPARE_STACK < point->stack_floor ||
        !image_write(job->image, frame->address, frame->bytes.data, frame->bytes.size) ||
        !image_write(job->image, errand->address, &errand->memory, sizeof errand->memory))
        return refuse(job, "its stack is too full");
    /* An earlier errand may still be running that code, but it gets the same bytes. */
    if (!image_write(job->image, job->code, errand_code, errand_code_end - errand_code))
        return refuse(job, "its code cannot be written to, as the kernel's "
                           "proc_mem.force_override or a security module forbids that");
    return NULL;
}

static long trace(long request, pid_t thread, size_t size, void *data)
{
    return syscall(SYS_ptrace, request, (long)thread, size, data);
}

/* If they cannot be stopped, the errand goes on as a dlopen() of the program's own would. */
static void hold_others(struct errand_job *job)
{
    if (!job->holds_left || job->others.count)
        return;
    job->holds_left--;

    AUTO(error_free)
    struct error *error = tracees_stop_all(job->image, job->errand->thread, &job->others);
    if (error || job->others.count == 0) {
        job->holds_left = 0;
        tracees_release(&job->others);
    }
}

static void begin_call(struct errand_job *job, const struct ptrace_syscall_info *call)
{
    const uint64_t number = call->entry.nr;
    const bool is_done = number == SYS_getpid && call->entry.args[0] == RELEASE_MARK;

    if (is_done) {
        job->holds_left = 0;
        job->errand->watches_calls = false;
    }
    /* The second takes milliseconds, in a constructor, by when the loader is whole again. */
    if (is_done || number == SYS_membarrier || number == SYS_sched_yield ||
        number == SYS_nanosleep || number == SYS_clock_nanosleep ||
        (number == SYS_futex && (call->entry.args[1] & FUTEX_CMD_MASK) != FUTEX_WAKE))
        tracees_release(&job->others);
}

/* Lets the thread run to the end of its next system call. False if it does not get there. */
static bool await_call(struct errand_job *job, uint64_t deadline, long *number,
                       struct ptrace_syscall_info *call)
{
    struct tracee *tracee = &job->point.tracee;

    hold_others(job);
    do {
        if (tracee_go_on(tracee, monotonic_now() + LONGEST_SILENCE_NS) == STILL_RUNNING)
            tracees_release(&job->others);

        const enum tracee_stop stop = tracee_await(tracee, deadline);
        if (stop == STILL_RUNNING || stop == TRACEE_HAS_ENDED)
            return false;
        call->op = PTRACE_SYSCALL_INFO_NONE;
        if (stop == STOPPED_AT_CALL)
            trace(PTRACE_GET_SYSCALL_INFO, tracee->thread, sizeof *call, call);
        if (call->op == PTRACE_SYSCALL_INFO_ENTRY) {
            *number = (long)call->entry.nr;
            begin_call(job, call);
        }
    } while (call->op != PTRACE_SYSCALL_INFO_EXIT);
    return true;
}

/* From the end of a system call, to the errand's signal or to any other stop. */
static void coast_if_possible(struct errand_job *job, uint64_t deadline)
{
    struct tracee *tracee = &job->point.tracee;

    if (!job->last_signal || !job->has_stack || job->holds_left || job->others.count ||
        job->errand->watches_calls)
        return;
    tracee_coast(tracee, deadline);
    if (tracee->signal == job->last_signal)
        tracee->signal = 0;
    job->last_signal = 0;
}

static struct error *follow(struct errand_job *job)
{
    const uint64_t meeting = job->code + (errand_code_meeting - errand_code);
    const uint64_t deadline = monotonic_now() + ERRAND_PATIENCE_NS;
    struct thread_errand *errand = job->errand;
    struct safe_point *point = &job->point;
    struct ptrace_syscall_info call;
    long number = NO_CALL;

    do {
        coast_if_possible(job, deadline);
        if (!await_call(job, deadline, &number, &call))
            return refuse(job, "the thread that was to load it has ended, or is stuck");
        /* Without a stack it takes no step, and so sends no signal. */
        job->has_stack |= number == SYS_mmap && !call.exit.is_error;
        if (number == SYS_tgkill)
            job->last_signal = 0;
        if (errand->watches_calls)
            job->order->after_call(errand, number, (long)call.exit.rval, job->order->context);
    } while (call.instruction_pointer != meeting);

    image_read(job->image, errand->address, &errand->memory, sizeof errand->memory);
    /* After any of these steps, what is left of the errand's code does no harm. */
    if (!registers_await_restart(&point->registers) ||
        trace(PTRACE_SETSIGMASK, errand->thread, sizeof point->mask, &point->mask) != 0 ||
        !processor_return_to_call(errand->thread, &point->registers, &job->frame))
        await_call(job, tracee_soon(), &number, &call);
    return NULL;
}

static struct error *start(struct errand_job *job)
{
    struct thread_errand *errand = job->errand;

    if (!processor_start_errand(errand->thread, &job->point.registers, job->code, job->frame.sp,
                                errand->address))
        return refuse(job, "the thread that was to load it has ended");
    /* The errand does this too, but a signal could come before its first instruction. */
    trace(PTRACE_SETSIGMASK, errand->thread, sizeof job->point.mask,
          &errand->memory.header.blocked);
    return NULL;
}

static struct error *borrow_thread(void *context)
{
    struct errand_job *job = context;

    TRY(safe_point_find(job->image, job->loader, monotonic_now() + job->order->patience_ns,
                        &job->point));

    struct error *error = prepare(job) ?: start(job) ?: follow(job);
    tracees_release(&job->others);
    tracee_release(&job->point.tracee);
    buffer_free(&job->frame.bytes);
    buffer_free(&job->frame.vector_registers);
    return error;
}

struct error *errand_run(struct image *image, const struct loader *loader,
                         const struct errand_order *order, struct thread_errand *errand)
{
    struct errand_job job = {
        image,
        loader,
        order,
        errand,
        .holds_left = order->holds_others ? MOST_HOLDS : 0,
        .code = loader_find_spare_code(image, loader, errand_code_end - errand_code)};

    if (!job.code)
        return refuse(&job, "its code has no spare bytes");
    return tracees_work_on(image->pid, borrow_thread, &job);
}
