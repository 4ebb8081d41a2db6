#include "probe/thread.h"

#include "probe/seal.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MOST_PRESENCES = 4096,
    CONTEXT_LIFE_NS = 100000000,
    /* Enough to see a running thread between two events. */
    MOST_LOOKS = 2000,
    PAUSE_NS = 500000,
    /* The kernel's numbers. Not every libc comes with the header that names them. */
    BARRIER_ON_OWN_THREADS = 1 << 3,
    BARRIER_AND_RESTART = 1 << 7,
};

__thread struct thread this_thread = {.area = &no_rseq_area, .own_area = &no_rseq_area};

/*
 * A presence belongs to an address of thread-local storage. libc gives a dead thread's storage to
 * a new one, so presences are reused with no hook at a thread's exit. The last is shared by all
 * who find the others taken, and once it is in use nothing is freed.
 */
static struct presence presences[MOST_PRESENCES + 1];
static const struct thread *presence_owners[MOST_PRESENCES + 1];

struct presence *thread_presence(void)
{
    size_t index = 0;

    if (this_thread.presence)
        return this_thread.presence;
    for (;; index++) {
        const struct thread *owner = LOAD(&presence_owners[index], SEQ_CST);

        if ((!owner && __atomic_compare_exchange_n(&presence_owners[index], &owner, &this_thread,
                                                   false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) ||
            owner == &this_thread || index == MOST_PRESENCES)
            break;
    }
    /* The previous thread here may have been cancelled inside. */
    STORE(&presences[index].depth, 0, RELAXED);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    this_thread.presence = &presences[index];
    return this_thread.presence;
}

void thread_need_contexts(uint32_t bits)
{
    if (LOAD(&system_calls_forbidden, ACQUIRE)) {
        if (bits & ~this_thread.contexts.valid)
            context_inherit(&this_thread.contexts, &seal.identity);
        return;
    }

    const uint64_t now = clock_read(CLOCK_MONOTONIC_COARSE);
    if (now >= this_thread.contexts_expire) {
        this_thread.contexts_expire = now + CONTEXT_LIFE_NS;
        context_expire(&this_thread.contexts);
    }
    if (bits & ~this_thread.contexts.valid) {
        const int saved = errno;

        context_refresh(&this_thread.contexts, bits);
        errno = saved;
    }
}

void thread_catch_up(const struct binding *binding)
{
    if (this_thread.epoch != binding->epoch) {
        context_after_fork(&this_thread.contexts);
        this_thread.epoch = binding->epoch;
    }
    this_thread.own_area = this_thread.vfork_depth ? &no_rseq_area : rseq_area_of_thread();
    this_thread.area = this_thread.own_area;
    this_thread.unrecorded_wait_ns = 0;
    this_thread.contexts_expire = 0;
    thread_need_contexts(binding->context_bits);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    this_thread.generation = binding->generation;
}

/* The command that registers for a barrier is the next bit. */
static int barrier_command(void)
{
    return ARCH_WRITES_WORDS && rseq_area_of_thread() != &no_rseq_area ? BARRIER_AND_RESTART
                                                                       : BARRIER_ON_OWN_THREADS;
}

void thread_pause(void)
{
    syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
}

static bool each_is_seen_outside(unsigned pauses)
{
    for (size_t index = 0; index < MOST_PRESENCES && LOAD(&presence_owners[index], SEQ_CST);
         index++) {
        for (int looks = 0; LOAD(&presences[index].depth, ACQUIRE);) {
            if (++looks % MOST_LOOKS)
                continue;
            if (!pauses--)
                return false;
            thread_pause();
        }
    }
    return !LOAD(&presence_owners[MOST_PRESENCES], SEQ_CST);
}

bool threads_have_left(unsigned pauses)
{
    /* A second thread takes its presence with a full fence, before it reads any binding. */
    const bool alone = presence_owners[0] == &this_thread && !LOAD(&presence_owners[1], SEQ_CST);

    return (alone || syscall(SYS_membarrier, barrier_command(), 0, 0) == 0) &&
           each_is_seen_outside(pauses);
}

void threads_start(void)
{
    /* This is quick while the process has one thread, and takes milliseconds later. */
    syscall(SYS_membarrier, barrier_command() << 1, 0, 0);
}

void threads_after_fork(void)
{
    for (size_t index = 0; index < MOST_PRESENCES && presence_owners[index]; index++) {
        if (&presences[index] != this_thread.presence && presences[index].depth)
            presences[index].depth = 0;
    }
}
