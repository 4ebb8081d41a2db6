#include "session/attach/safe_point.h"

#include "base/map.h"
#include "shared/ring/clock.h"

#include <linux/futex.h>
#include <linux/rseq.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

enum {
    /* Allocators read a few bytes from /proc and /sys while they hold a lock. */
    LEAST_READ_OF_A_PROGRAM = 512,
    /* How long a thread is passed over for a signal frame that is probably an old one. */
    DOUBT_NS = 100000000,
    LEAST_REST_US = 50,
    MOST_REST_US = 2000,
    GET_RSEQ_CONFIGURATION = 0x420f,
};

/* Calls that no allocator makes, and that can be made again after an interruption. */
static const long harmless_calls[] = {
    SYS_restart_syscall,
    SYS_nanosleep,
    SYS_clock_nanosleep,
    SYS_ppoll,
    SYS_pselect6,
    SYS_epoll_pwait,
    SYS_rt_sigsuspend,
    SYS_rt_sigtimedwait,
    SYS_wait4,
    SYS_waitid,
    SYS_accept4,
    SYS_recvfrom,
    SYS_recvmsg,
    SYS_recvmmsg,
    SYS_sendto,
    SYS_sendmsg,
    SYS_readv,
    SYS_pread64,
    SYS_write,
    SYS_writev,
    SYS_pwrite64,
    SYS_sendfile,
    SYS_splice,
    SYS_copy_file_range,
    SYS_fsync,
    SYS_fdatasync,
    SYS_flock,
    SYS_msgrcv,
    SYS_mq_timedreceive,
    SYS_io_getevents,
    SYS_io_uring_enter,
#ifdef SYS_accept
    SYS_accept,
#endif
#ifdef SYS_semtimedop
    SYS_semtimedop,
#endif
#ifdef SYS_epoll_pwait2
    SYS_epoll_pwait2,
#endif
#ifdef SYS_poll
    SYS_poll,
    SYS_select,
    SYS_pause,
    SYS_epoll_wait,
#endif
};

struct point_search {
    struct image *image;
    const struct loader *loader;
    struct map allocators; /* the inodes of the objects that define malloc() */
    uint64_t doubts_until;
};

/* What the code at an address belongs to. */
enum code_owner {
    OWNER_PROGRAM,
    OWNER_LIBC,      /* whose system calls tell what it is doing */
    OWNER_ALLOCATOR, /* another than libc's, which may be the program itself */
    OWNER_DELICATE,  /* the loader, Sillage, and what they and allocators call */
};

static enum code_owner owner_of(const struct point_search *search, uint64_t pc)
{
    const struct image_mapping *mapping = image_mapping_at(search->image, pc);

    if (!mapping || strcmp(mapping->path, "[vdso]") == 0 || image_is_sillages(mapping))
        return OWNER_DELICATE;
    /* The loader makes none of the harmless calls, but an earlier errand's code may lie in it. */
    if (mapping->inode == search->loader->libc.inode ||
        mapping->inode == search->loader->itself.inode)
        return OWNER_LIBC;
    return mapping->inode && map_get(&search->allocators, mapping->inode) ? OWNER_ALLOCATOR
                                                                          : OWNER_PROGRAM;
}

static bool is_harmless(const struct thread_call *call, enum code_owner owner, bool is_waiting,
                        long result)
{
    const unsigned operation = call->arguments[1] & FUTEX_CMD_MASK;

    /* libc waits for a lock with the first, and for a condition or a thread with the second. */
    if (call->number == SYS_futex)
        return operation == FUTEX_WAIT ? owner == OWNER_PROGRAM : operation == FUTEX_WAIT_BITSET;
    if (call->number == SYS_read)
        return is_waiting || result >= LEAST_READ_OF_A_PROGRAM;
    for (size_t index = 0; index < COUNT_OF(harmless_calls); index++) {
        if (harmless_calls[index] == call->number)
            return true;
    }
    return false;
}

static bool is_at_rest(const struct point_search *search, const struct thread_registers *registers)
{
    const enum code_owner owner = owner_of(search, registers->pc);

    if (registers->call.number == NO_CALL)
        return owner == OWNER_PROGRAM;
    return (owner == OWNER_PROGRAM || owner == OWNER_LIBC) &&
           is_harmless(&registers->call, owner, registers_await_restart(registers),
                       registers->result);
}

/* A coroutine's stack may have no room, and a thread that libc did not make has no errno. */
static bool is_on_own_stack(const struct point_search *search, struct safe_point *point)
{
    const struct thread_registers *registers = &point->registers;
    const struct image_mapping *stack = image_mapping_at(search->image, registers->sp);

    if (!stack || !registers->thread_pointer)
        return false;
    if (strcmp(stack->path, "[stack]") == 0) {
        point->stack_floor = 0; /* it grows */
        return true;
    }
    point->stack_floor = stack->start;
    return registers->sp < registers->thread_pointer && registers->thread_pointer < stack->end;
}

static uint64_t find_rseq_area(const struct point_search *search, const struct safe_point *point)
{
    struct {
        uint64_t address, rest[2];
    } given;
    int64_t offset;

    if (ptrace((int)GET_RSEQ_CONFIGURATION, point->tracee.thread, sizeof given, &given) > 0)
        return given.address;
    /* Before Linux 5.13, only libc knows. */
    return image_read(search->image,
                      loader_find(search->image, &search->loader->itself, "__rseq_offset"), &offset,
                      sizeof offset)
               ? point->registers.thread_pointer + offset
               : 0;
}

/* The kernel would take the errand for the sequence's end, and not restart it afterwards. */
static bool is_in_restartable_sequence(const struct point_search *search,
                                       const struct safe_point *point)
{
    const uint64_t area = find_rseq_area(search, point);
    uint64_t address;
    struct rseq_cs sequence;

    return area &&
           image_read(search->image, area + offsetof(struct rseq, rseq_cs), &address,
                      sizeof address) &&
           address && image_read(search->image, address, &sequence, sizeof sequence) &&
           point->registers.pc - sequence.start_ip < sequence.post_commit_offset;
}

/*
 * A handler may have interrupted an allocator. Old frames linger on a stack too, but while a
 * handler runs its signal is usually blocked, so that the thread's mask differs from the frame's.
 */
static bool may_be_in_handler(const struct point_search *search, const struct safe_point *point)
{
    const uint64_t bottom = point->registers.sp & -(uint64_t)sizeof bottom;
    const bool has_doubts = monotonic_now() < search->doubts_until;
    AUTO_BUFFER struct buffer stack = {0};
    uint64_t pc, mask;

    tracee_read_stack(search->image, bottom, &stack);
    for (size_t at = 0; at + signal_frame_reach <= stack.size; at += sizeof bottom) {
        if (processor_find_signal_frame(stack.data + at, bottom + at, &pc, &mask) &&
            owner_of(search, pc) != OWNER_PROGRAM && (has_doubts || point->mask & ~mask))
            return true;
    }
    return false;
}

static bool is_safe(const struct point_search *search, struct safe_point *point)
{
    struct tracee *tracee = &point->tracee;

    return tracee->stop == STOPPED_ON_REQUEST &&
           processor_read(tracee->thread, &point->registers) &&
           is_at_rest(search, &point->registers) && is_on_own_stack(search, point) &&
           ptrace(PTRACE_GETSIGMASK, tracee->thread, sizeof point->mask, &point->mask) == 0 &&
           !loader_is_busy(search->image, search->loader) &&
           !is_in_restartable_sequence(search, point) && !may_be_in_handler(search, point) &&
           processor_finish_call(tracee, &point->registers) &&
           is_at_rest(search, &point->registers);
}

/* Stopping a thread has side effects on a few calls, so one that cannot serve is left in peace. */
static bool is_worth_stopping(const struct point_search *search, const struct tracee *tracee,
                              bool wants_idle)
{
    if (tracee->call.number == NO_CALL)
        return !wants_idle && procfs_state(tracee->thread) != 'D';
    return wants_idle && procfs_state(tracee->thread) == 'S' &&
           is_harmless(&tracee->call, owner_of(search, tracee->call.pc), true, 0);
}

static struct error *explain_stop(pid_t pid)
{
    AUTO_FREE char *who = procfs_describe(pid);

    return error_remedy(error_new("%s is stopped, so it cannot load a library", who),
                        "Let it go on with `kill -CONT %d`.", pid);
}

/* Leaves `point->tracee` stopped if the thread is at a safe point. */
static struct error *try_thread(const struct point_search *search, struct safe_point *point)
{
    struct tracee *tracee = &point->tracee;

    TRY(tracee_seize(search->image, tracee));
    if (tracee_await(tracee, tracee_soon()) == STILL_RUNNING)
        return tracee_explain_delay(search->image, tracee);

    const bool is_stopped = tracee->stop == STOPPED_WITH_PROCESS;
    if (!is_safe(search, point))
        tracee_release(tracee);
    return is_stopped ? explain_stop(search->image->pid) : NULL;
}

static bool is_found(const struct safe_point *point)
{
    return point->tracee.stop == STOPPED_ON_REQUEST || point->tracee.stop == STOPPED_AT_CALL;
}

/* Threads that are waiting come first, since nobody misses them. */
static struct error *try_each_thread(const struct point_search *search, struct safe_point *point)
{
    pid_vector threads = {0};
    struct error *error = NULL;

    procfs_list_threads(search->image->pid, &threads);
    for (size_t turn = 0; turn < 2 * threads.count && !error && !is_found(point); turn++) {
        point->tracee = tracee_observe(threads.items[turn % threads.count]);
        if (is_worth_stopping(search, &point->tracee, turn < threads.count))
            error = try_thread(search, point);
    }
    VECTOR_FREE(&threads);
    return error;
}

static struct error *explain_failure(const struct point_search *search)
{
    AUTO_FREE char *who = procfs_describe(search->image->pid);
    const bool is_loading = loader_is_busy(search->image, search->loader);

    return error_remedy(
        error_new("No thread of %s came to a place where it could load a library: %s", who,
                  is_loading ? "one of them is loading another"
                             : "each was in libc or an allocator, waiting for a "
                               "lock, or on a coroutine's stack"),
        "Try again later. --sample shows where they are, and needs no library.");
}

static struct error *search_until(const struct point_search *search, uint64_t deadline,
                                  struct safe_point *point)
{
    const pid_t pid = search->image->pid;

    for (unsigned rest_us = LEAST_REST_US; monotonic_now() < deadline;
         rest_us += rest_us < MOST_REST_US) {
        if (procfs_state(procfs_living_thread(pid)) == 'T')
            return explain_stop(pid);
        if (image_is_gone(search->image))
            return image_explain_loss(search->image);
        image_reread_mappings(search->image);
        if (!loader_is_busy(search->image, search->loader))
            TRY(try_each_thread(search, point));
        if (is_found(point))
            return NULL;
        usleep(rest_us);
    }
    return explain_failure(search);
}

struct error *safe_point_find(struct image *image, const struct loader *loader, uint64_t deadline,
                              struct safe_point *point)
{
    struct point_search search = {image, loader, .doubts_until = monotonic_now() + DOUBT_NS};

    *point = (struct safe_point){0};
    VECTOR_FOR_EACH(object, &loader->objects) {
        if (loader_find(image, object, "malloc"))
            map_set(&search.allocators, object->inode, true);
    }

    struct error *error = search_until(&search, deadline, point);
    map_free(&search.allocators);
    return error;
}
