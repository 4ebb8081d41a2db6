#include "probe/thread.h"

#include "probe/private.h"
#include "probe/process.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    TABLE_SIZE = 4096,
    BEING_FREED = -1,
    CONTEXT_LIFE_NS = 100000000,
    /* Enough to see a running thread between two events. */
    MOST_LOOKS = 2000,
    PAUSE_NS = 500000,
    /* The kernel's numbers. Not every libc comes with the header that names them. */
    BARRIER_ON_OWN_THREADS = 1 << 3,
    BARRIER_AND_RESTART = 1 << 7,
};

__thread struct probe_thread this_thread = {.key = NO_KEY, .area = &no_rseq_area};

/*
 * A presence belongs to an address of thread-local storage. libc gives a dead thread's storage to
 * a new one, so presences are reused with no hook at a thread's exit. When a table is full, those
 * of threads that have ended are taken back, and failing that another table is added.
 */
struct presence_table {
    struct presence_table *next;
    uint32_t used; /* none after so many has ever been taken */
    struct holder {
        int32_t thread_id; /* 0 if the presence is free */
        const struct probe_thread *storage;
        struct heirlooms heirlooms;
    } holders[TABLE_SIZE];
    struct presence presences[TABLE_SIZE];
};

static struct presence_table first_table;
/* Shared by all who can get no other. Once it is in use, nothing is freed. */
static struct presence last_resort;
static bool has_used_last_resort;
static pid_t holders_process;
static __thread struct holder *own_holder __attribute__((tls_model("initial-exec")));

#define FOR_EACH_HOLDER(table, index)                                                             \
    for (struct presence_table *table = &first_table; table; table = LOAD(&table->next, SEQ_CST)) \
        for (uint32_t index = 0; index < LOAD(&table->used, SEQ_CST); index++)

static bool take_holder(struct holder *holder, int32_t from)
{
    if (!CAS(&holder->thread_id, &from, context_thread_id(), SEQ_CST, RELAXED))
        return false;
    STORE(&holder->storage, &this_thread, RELAXED);
    own_holder = holder;
    return true;
}

static struct presence *reuse_presence(void)
{
    FOR_EACH_HOLDER(table, index)
    {
        struct holder *holder = &table->holders[index];
        const int32_t before = LOAD(&holder->thread_id, ACQUIRE);

        if ((!before || (before > 0 && LOAD(&holder->storage, RELAXED) == &this_thread)) &&
            take_holder(holder, before))
            return &table->presences[index];
    }
    return NULL;
}

/* The storage is cleared first, so that no thread takes the next holder for its predecessor. */
static void free_holder(struct holder *holder, struct presence *presence, int32_t dead)
{
    if (!CAS(&holder->thread_id, &dead, BEING_FREED, SEQ_CST, RELAXED))
        return;
    STORE(&holder->storage, NULL, RELAXED);
    STORE(&presence->depth, 0, RELAXED);
    STORE(&holder->thread_id, 0, RELEASE);
}

static bool free_those_of_dead_threads(void)
{
    const pid_t pid = getpid();
    size_t freed = 0;

    /* After a fork that ran no handlers, a living thread has its id in the parent here. */
    if (pid != LOAD(&holders_process, RELAXED))
        return false;
    FOR_EACH_HOLDER(table, index)
    {
        const int32_t thread = LOAD(&table->holders[index].thread_id, ACQUIRE);

        if (thread > 0 && syscall(SYS_tgkill, pid, thread, 0) != 0 && errno == ESRCH) {
            free_holder(&table->holders[index], &table->presences[index], thread);
            freed++;
        }
    }
    /* Fewer are not worth the next search. */
    return freed >= TABLE_SIZE / 8;
}

/* False if there can be no further presence. */
static bool make_room(void)
{
    struct presence_table *table = &first_table, *fresh;

    for (struct presence_table *next; (next = LOAD(&table->next, SEQ_CST));)
        table = next;

    uint32_t used = LOAD(&table->used, SEQ_CST);
    if (used < TABLE_SIZE) {
        CAS(&table->used, &used, used + 1, SEQ_CST, RELAXED);
        return true;
    }
    if (LOAD(&system_calls_forbidden, ACQUIRE))
        return false;
    if (free_those_of_dead_threads())
        return true;
    if (!(fresh = process_map(sizeof *fresh)))
        return false;
    if (!CAS(&table->next, &(struct presence_table *){NULL}, fresh, SEQ_CST, RELAXED))
        munmap(fresh, sizeof *fresh);
    return true;
}

struct presence *thread_presence(void)
{
    struct presence *presence;

    if (this_thread.presence)
        return this_thread.presence;
    while (!(presence = reuse_presence()) && make_room()) {
    }
    if (!presence)
        STORE(&has_used_last_resort, true, SEQ_CST);
    /* The previous thread here may have been cancelled inside. */
    this_thread.presence = presence ?: &last_resort;
    STORE(&this_thread.presence->depth, 0, RELAXED);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    return this_thread.presence;
}

struct heirlooms *sillage_private_heirlooms(void)
{
    const int saved = errno;

    thread_presence();
    errno = saved;
    return own_holder ? &own_holder->heirlooms : NULL;
}

void thread_need_contexts(uint32_t bits)
{
    if (!(bits & ~(this_thread.contexts.valid & CONTEXT_LASTING_BITS)))
        return;
    if (LOAD(&system_calls_forbidden, ACQUIRE)) {
        if (bits & ~this_thread.contexts.valid)
            context_inherit(&this_thread.contexts, &syscall_ban.identity);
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

/* The command that registers for a barrier is the next bit. */
static int barrier_command(void)
{
    return rseq_area_of_thread() != &no_rseq_area ? BARRIER_AND_RESTART : BARRIER_ON_OWN_THREADS;
}

void thread_pause(void)
{
    syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
}

static bool each_is_seen_outside(unsigned pauses)
{
    FOR_EACH_HOLDER(table, index)
    {
        for (int looks = 0; LOAD(&table->presences[index].depth, ACQUIRE);) {
            if (++looks % MOST_LOOKS)
                continue;
            if (!pauses--)
                return false;
            thread_pause();
        }
    }
    return !LOAD(&has_used_last_resort, SEQ_CST);
}

bool threads_have_left(unsigned pauses)
{
    /* A second thread takes its presence with a full fence, before it reads any binding. */
    const bool alone = own_holder == first_table.holders && LOAD(&first_table.used, SEQ_CST) == 1;

    return (alone || syscall(SYS_membarrier, barrier_command(), 0, 0) == 0) &&
           each_is_seen_outside(pauses);
}

void threads_start(void)
{
    holders_process = getpid();
    /* This is quick while the process has one thread, and takes milliseconds later. */
    syscall(SYS_membarrier, barrier_command() << 1, 0, 0);
}

void threads_after_fork(void)
{
    holders_process = context_thread_id();
    FOR_EACH_HOLDER(table, index)
    {
        struct holder *holder = &table->holders[index];

        if (holder == own_holder)
            holder->thread_id = context_thread_id();
        else if (table->presences[index].depth)
            table->presences[index].depth = 0;
    }
}

SILLAGE_API extern __thread struct probe_thread sillage_private_thread
    __attribute__((alias("this_thread")));
