#include "shared/context/counter.h"

#include "shared/ring/layout.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_OPEN_COUNTERS = 4096, /* in the whole process */
    SWEEP_LENGTH = 8,
    RETRY_INTERVAL = 1024, /* reads of a counter that would not open */
    NO_OWNER = 0,
    CHANGING_OWNER = -1,
};

/*
 * Nothing tells the probe that a thread has ended, so counters are kept where other threads can
 * find and close them. Only the owner, or whoever swapped a dead owner out, touches an entry.
 */
static struct counter {
    int32_t owner; /* a thread id */
    int descriptor;
    uint64_t id; /* the kernel's, which no other counter ever has */
    uint64_t carried, latest;
    bool has_started;
    uint32_t reads_until_retry;
    struct context_spec spec;
} counters[MAX_OPEN_COUNTERS];
static uint32_t counters_used, sweep_position;

/*
 * Each counter's ring of samples, or NULL. A child of fork inherits no such ring, so the list is in
 * memory that the child finds zeroed.
 */
static struct perf_event_mmap_page **rings;

bool counters_forbidden;

bool counter_type_valid(uint32_t perf_type)
{
    return perf_type == PERF_TYPE_HARDWARE || perf_type == PERF_TYPE_SOFTWARE ||
           perf_type == PERF_TYPE_HW_CACHE || perf_type == PERF_TYPE_RAW;
}

static bool happens_only_in_kernel(const struct context_spec *spec)
{
    return spec->perf_type == PERF_TYPE_SOFTWARE &&
           (spec->perf_config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
            spec->perf_config == PERF_COUNT_SW_CPU_MIGRATIONS);
}

static bool is_clock(const struct context_spec *spec)
{
    return spec->perf_type == PERF_TYPE_SOFTWARE && (spec->perf_config == PERF_COUNT_SW_CPU_CLOCK ||
                                                     spec->perf_config == PERF_COUNT_SW_TASK_CLOCK);
}

/*
 * The kernel's own events are rare enough for it to put an empty sample in a ring for each. The
 * ring's head then tells the count, and its mapping keeps the counter open.
 */
static bool is_sampled(const struct context_spec *spec)
{
    return spec->perf_type == PERF_TYPE_SOFTWARE && !is_clock(spec);
}

int counter_open(const struct context_spec *spec)
{
    struct perf_event_attr request = {.size = sizeof request,
                                      .type = spec->perf_type,
                                      .config = spec->perf_config,
                                      .sample_period = is_sampled(spec)};
    int descriptor = syscall(SYS_perf_event_open, &request, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

    /* A plain user may usually count in user mode only, where some counters would stay at zero. */
    if (descriptor < 0 && errno == EACCES && !happens_only_in_kernel(spec)) {
        request.exclude_kernel = request.exclude_hv = 1;
        descriptor = syscall(SYS_perf_event_open, &request, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    }
    return descriptor;
}

/* The program may have closed the descriptor, and may have given its number to a file. */
static bool still_open(const struct counter *counter)
{
    uint64_t id;

    return counter->descriptor >= 0 &&
           !syscall(SYS_ioctl, counter->descriptor, PERF_EVENT_IOC_ID, &id) && id == counter->id;
}

/* read() and close() are cancellation points, and a tracepoint must not be one. */
static void close_descriptor(int descriptor)
{
    syscall(SYS_close, descriptor);
}

/* Leaves the low numbers, which the program's next open() would get, to the program. */
static int move_out_of_the_way(int descriptor)
{
    struct rlimit limit = {0};

    getrlimit(RLIMIT_NOFILE, &limit);
    const int moved =
        fcntl(descriptor, F_DUPFD_CLOEXEC, limit.rlim_cur < 2048 ? (int)limit.rlim_cur / 2 : 1024);
    close_descriptor(descriptor);
    return moved;
}

static size_t ring_size(void)
{
    return 2 * getauxval(AT_PAGESZ);
}

static struct perf_event_mmap_page *ring_of(const struct counter *counter)
{
    struct perf_event_mmap_page **list = LOAD(&rings, ACQUIRE);

    return list ? list[counter - counters] : NULL;
}

static bool make_list_of_rings(void)
{
    const size_t size = MAX_OPEN_COUNTERS * sizeof(void *);
    struct perf_event_mmap_page **none = NULL;

    if (LOAD(&rings, ACQUIRE))
        return true;

    void *list = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (list == MAP_FAILED)
        return false;
    if (madvise(list, size, MADV_WIPEONFORK) != 0 || !CAS(&rings, &none, list, ACQ_REL, ACQUIRE))
        munmap(list, size);
    return LOAD(&rings, ACQUIRE);
}

/* Rings are locked memory, of which a user may have only so much. A read-only one never fills. */
static bool map_ring(const struct counter *counter, int descriptor)
{
    void *ring = make_list_of_rings()
                     ? mmap(NULL, ring_size(), PROT_READ, MAP_SHARED, descriptor, 0)
                     : MAP_FAILED;

    if (ring != MAP_FAILED)
        rings[counter - counters] = ring;
    return ring != MAP_FAILED;
}

static bool start(struct counter *counter)
{
    if (counter->reads_until_retry) {
        counter->reads_until_retry--;
        return false;
    }
    int descriptor = counter_open(&counter->spec);

    counter->carried = counter->latest;
    counter->descriptor = -1;
    if (descriptor >= 0 && is_sampled(&counter->spec) && map_ring(counter, descriptor)) {
        close_descriptor(descriptor);
        return true;
    }
    if (descriptor >= 0)
        descriptor = move_out_of_the_way(descriptor);
    if (descriptor >= 0 && syscall(SYS_ioctl, descriptor, PERF_EVENT_IOC_ID, &counter->id)) {
        close_descriptor(descriptor);
        descriptor = -1;
    }
    counter->descriptor = descriptor;
    counter->reads_until_retry = descriptor < 0 ? RETRY_INTERVAL : 0;
    return descriptor >= 0;
}

static bool change_owner(struct counter *counter, int32_t from, int32_t to)
{
    return CAS(&counter->owner, &from, to, ACQ_REL, RELAXED);
}

static void release(struct counter *counter)
{
    if (ring_of(counter)) {
        munmap(ring_of(counter), ring_size());
        rings[counter - counters] = NULL;
    }
    if (still_open(counter))
        close_descriptor(counter->descriptor);
    STORE(&counter->owner, NO_OWNER, RELEASE);
}

/*
 * Each new counter pays for looking at several old ones, so dead threads' counters stay a small
 * share of the whole. After a fork, the parent's threads count as dead.
 */
static void sweep(void)
{
    const uint32_t used = LOAD(&counters_used, RELAXED);

    for (uint32_t seen = 0, living = 0; seen < used && living < SWEEP_LENGTH; seen++) {
        struct counter *counter =
            &counters[__atomic_fetch_add(&sweep_position, 1, __ATOMIC_RELAXED) % used];
        const int32_t owner = LOAD(&counter->owner, RELAXED);

        if (owner == NO_OWNER || owner == CHANGING_OWNER)
            continue;
        if (!syscall(SYS_tgkill, getpid(), owner, 0) || errno != ESRCH)
            living++;
        else if (change_owner(counter, owner, CHANGING_OWNER))
            release(counter);
    }
}

static struct counter *claim(const struct context_spec *spec)
{
    const int32_t thread = syscall(SYS_gettid);

    sweep();
    for (uint32_t index = 0; index < MAX_OPEN_COUNTERS; index++) {
        struct counter *counter = &counters[index];

        if (!change_owner(counter, NO_OWNER, thread))
            continue;
        uint32_t used = LOAD(&counters_used, RELAXED);
        while (used <= index && !__atomic_compare_exchange_n(&counters_used, &used, index + 1, true,
                                                             __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            ;
        counter->descriptor = -1;
        counter->latest = counter->reads_until_retry = 0;
        counter->has_started = false;
        counter->spec = *spec;
        return counter;
    }
    return NULL;
}

/* The cache lists the thread's entries by index plus one. */
static struct counter *find(const struct context_spec *spec, struct context_cache *cache)
{
    for (uint16_t *listed = cache->counters; listed < cache->counters + CONTEXT_MAX_COUNTERS;
         listed++) {
        if (!*listed) {
            struct counter *fresh = claim(spec);
            uint16_t empty = 0;

            if (!fresh)
                break;
            /* A signal handler may have taken this place meanwhile. */
            if (!CAS(listed, &empty, fresh - counters + 1, SEQ_CST, SEQ_CST))
                release(fresh);
        }
        struct counter *counter = &counters[*listed - 1];
        if (counter->spec.perf_type == spec->perf_type &&
            counter->spec.perf_config == spec->perf_config)
            return counter;
    }
    return NULL;
}

static uint64_t read_clock(struct counter *counter)
{
    struct timespec now;

    if (clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now) != 0)
        return CONTEXT_COUNTER_FAILED;

    const uint64_t time = now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;

    if (!counter->has_started)
        counter->carried = -time;
    counter->has_started = true;
    return counter->carried + time;
}

uint64_t counter_read(const struct context_spec *spec, struct context_cache *cache)
{
    struct counter *counter = LOAD(&counters_forbidden, RELAXED) ? NULL : find(spec, cache);
    uint64_t count;

    if (!counter)
        return CONTEXT_COUNTER_FAILED;
    if (is_clock(spec))
        return read_clock(counter);
    if (!ring_of(counter) && !still_open(counter)) {
        /* What a closed counter had counted since it was last read is gone, which must show. */
        const bool was_closed = counter->descriptor >= 0;

        if (!start(counter) || was_closed)
            return CONTEXT_COUNTER_FAILED;
    }
    if (ring_of(counter))
        count = LOAD(&ring_of(counter)->data_head, RELAXED) / sizeof(struct perf_event_header);
    else if (syscall(SYS_read, counter->descriptor, &count, sizeof count) != sizeof count)
        return CONTEXT_COUNTER_FAILED;
    return counter->latest = counter->carried + count;
}
