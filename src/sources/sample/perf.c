#include "sources/sample/perf.h"

#include "base/first_line.h"
#include "base/units.h"
#include "shared/time_namespace.h"

#include <inttypes.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

enum {
    LARGEST_RING = 16 << 20,
    LARGEST_RING_FOR_HITS = 64 << 20, /* which come in bursts */
    SMALLEST_RING = 64 << 10,
    MOST_FOR_ALL_RINGS = 256 << 20,
    SMALLEST_STACK_COPY = 8 << 10,
    /* Each sample takes the room of a whole copy, and a ring should hold those of this long. */
    RING_TIME_NS = 64000000,
    WAKING_BYTES = 1 << 20, /* for whoever polls a ring */
    FORMAT_LOST = 1 << 4,   /* PERF_FORMAT_LOST, which came with Linux 6.0 */
};

static int open_event(const struct perf_event_attr *attributes, pid_t tid, int cpu)
{
    return (int)syscall(SYS_perf_event_open, attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

/* An event that records nothing. */
static int open_idle_event(pid_t tid, int cpu, bool sees_kernel, uint64_t read_format)
{
    return open_event(&(struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                                .size = sizeof(struct perf_event_attr),
                                                .config = PERF_COUNT_SW_DUMMY,
                                                .read_format = read_format,
                                                .disabled = true,
                                                .exclude_kernel = !sees_kernel,
                                                .watermark = true,
                                                .wakeup_watermark = WAKING_BYTES,
                                                .use_clockid = true,
                                                .clockid = CLOCK_MONOTONIC},
                      tid, cpu);
}

static bool is_allowed(bool sees_kernel, uint64_t read_format)
{
    AUTO_CLOSE int event = open_idle_event(0, -1, sees_kernel, read_format);

    return event >= 0;
}

static long kernel_setting(const char *path, long otherwise)
{
    char line[32];

    read_first_line(path, line, sizeof line);
    return *line ? strtol(line, NULL, 10) : otherwise;
}

static struct error *explain_refusal(int number)
{
    const long paranoia = kernel_setting("/proc/sys/kernel/perf_event_paranoid", 0);

    if (number == EACCES && paranoia > 2)
        return error_remedy(
            error_new("Sampling is forbidden, because kernel.perf_event_paranoid is %ld", paranoia),
            "Run `sudo sysctl kernel.perf_event_paranoid=2`, which lets users sample only their "
            "own programs, or record as root. A file in /etc/sysctl.d makes that last.");
    if (prctl(PR_GET_SECCOMP) > 0 && number != EMFILE)
        return error_remedy(
            error_new("Sampling is forbidden by a seccomp filter, which refuses perf_event_open"),
            "Start a container with --cap-add=PERFMON, or with a seccomp profile that allows the "
            "call. In a service, add SystemCallFilter=perf_event_open.");
    if (number == ENOSYS || number == ENOENT)
        return error_remedy(error_new("This kernel cannot sample, since it has no perf events"),
                            "It needs CONFIG_PERF_EVENTS. Sandboxes such as gVisor lack them.");
    if (number == EACCES || number == EPERM)
        return error_remedy(
            error_new("Sampling is forbidden, although kernel.perf_event_paranoid is %ld",
                      paranoia),
            "Look in the audit log for a security module, such as SELinux, that refuses "
            "perf_event_open.");
    return error_system(number, "Cannot sample");
}

struct error *perf_check(uint64_t period_ns)
{
    const long most = kernel_setting("/proc/sys/kernel/perf_event_max_sample_rate", LONG_MAX);

    if (!UNWIND_IS_SUPPORTED)
        return error_new("Sampling works only on x86-64 and arm64");

    AUTO_CLOSE int event = open_idle_event(0, -1, false, 0);
    if (event < 0)
        return explain_refusal(errno);
    if (1000000000 / period_ns > (uint64_t)most)
        return error_remedy(error_new("The kernel allows only %ld samples a second", most),
                            "Ask for fewer, or raise kernel.perf_event_max_sample_rate.");
    return NULL;
}

static size_t mapped_size(const struct perf_timers *timers)
{
    return timers->ring_size + sysconf(_SC_PAGESIZE);
}

static void unmap_rings(struct perf_timers *timers)
{
    FOR_EACH_RING(ring, timers)
    if (ring->control)
        munmap(TAKE(ring->control), mapped_size(timers));
}

/* Gives 0 or an errno. */
static int map_rings(struct perf_timers *timers)
{
    FOR_EACH_RING(ring, timers)
    {
        if (ring->owner < 0)
            continue;

        void *memory =
            mmap(NULL, mapped_size(timers), PROT_READ | PROT_WRITE, MAP_SHARED, ring->owner, 0);
        if (memory == MAP_FAILED) {
            const int number = errno;

            unmap_rings(timers);
            return number;
        }
        ring->control = memory;
    }
    return 0;
}

/* Of at most `ring_size`. They are locked memory, of which other recordings may have some. */
static struct error *make_rings(struct perf_timers *timers, pid_t owner, uint64_t wanted_size)
{
    int number;

    FOR_EACH_RING(ring, timers)
    ring->owner = -1;
    FOR_EACH_RING(ring, timers)
    {
        ring->owner = open_idle_event(owner, (int)(ring - timers->rings), false, 0);
        if (ring->owner < 0 && errno != ENODEV)
            return explain_refusal(errno);
    }
    while (timers->ring_size * timers->cpu_count > MOST_FOR_ALL_RINGS ||
           timers->ring_size / 2 >= MAX(wanted_size, (uint64_t)16 * SMALLEST_RING))
        timers->ring_size /= 2;
    while ((number = map_rings(timers)) && timers->ring_size > SMALLEST_RING)
        timers->ring_size /= 2;
    return number ? error_remedy(error_system(number, "Cannot lock memory for the samples"),
                                 "Raise `ulimit -l` or kernel.perf_event_mlock_kb, or end your "
                                 "other recordings.")
                  : NULL;
}

/* With PERF_SAMPLE_PERIOD, a tracepoint that counts more than one still gives a single sample. */
static struct perf_timers timers_without_rings(unsigned cpu_count)
{
    return (struct perf_timers){
        .attributes =
            {
                .size = sizeof(struct perf_event_attr),
                .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                               PERF_SAMPLE_PERIOD | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
                .sample_regs_user = SAMPLED_REGISTERS,
                .inherit = true,
                .exclude_hv = true,
                .sample_id_all = true,
                .use_clockid = true,
                .clockid = CLOCK_MONOTONIC,
            },
        .cpu_count = cpu_count,
        .rings = allocate(cpu_count, sizeof(struct perf_ring)),
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
}

struct error *perf_timers_open(struct perf_timers *timers, unsigned cpu_count, uint64_t period_ns,
                               bool waits_for_exec)
{
    const uint64_t samples_in_ring = RING_TIME_NS / period_ns + 1;
    struct perf_event_attr *attributes = &timers->attributes;

    *timers = timers_without_rings(cpu_count);
    timers->clock_shift = time_namespace_offset();
    timers->ring_size = LARGEST_RING;
    TRY(make_rings(timers, 0, 2 * samples_in_ring * LARGEST_STACK_COPY));

    const uint64_t copy_size =
        MAX(timers->ring_size / MAX(samples_in_ring, 8), SMALLEST_STACK_COPY);
    attributes->type = PERF_TYPE_SOFTWARE;
    attributes->config = PERF_COUNT_SW_CPU_CLOCK;
    attributes->sample_period = period_ns;
    attributes->read_format = is_allowed(false, FORMAT_LOST) ? FORMAT_LOST : 0;
    attributes->sample_stack_user = MIN(copy_size, LARGEST_STACK_COPY) / 8 * 8;
    attributes->disabled = attributes->enable_on_exec = waits_for_exec;
    attributes->exclude_kernel = !is_allowed(true, 0);
    attributes->mmap = attributes->mmap2 = attributes->comm = attributes->comm_exec = true;
    attributes->task = attributes->context_switch = true;
    return NULL;
}

/* The rings belong to no thread, as one that had ended would make poll() return at once. */
struct error *perf_timers_open_for_hits(struct perf_timers *timers, unsigned cpu_count,
                                        uint32_t copy_size)
{
    *timers = timers_without_rings(cpu_count);
    timers->attributes.type = PERF_TYPE_TRACEPOINT;
    timers->attributes.sample_period = 1;
    timers->attributes.sample_stack_user = copy_size;
    timers->ring_size = LARGEST_RING_FOR_HITS;
    return make_rings(timers, -1, timers->ring_size);
}

/* A running process takes a descriptor for each of its threads on each CPU. */
static int open_timer(const struct perf_timers *timers, pid_t tid, int cpu)
{
    const int timer = open_event(&timers->attributes, tid, cpu);
    struct rlimit limit;

    if (timer >= 0 || errno != EMFILE || getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return timer;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    return open_event(&timers->attributes, tid, cpu);
}

static struct error *explain_thread(int number, pid_t tid)
{
    struct error *error = error_system(number, "Cannot sample thread %d", tid);

    if (number == EMFILE)
        return error_remedy(error, "Each thread takes a file on each CPU. Raise `ulimit -Hn`.");
    if (number == EACCES || number == EPERM)
        return error_remedy(error, "Only root may sample another user's process, or one that has "
                                   "changed its user or made itself undumpable.");
    return error;
}

int perf_timers_try_add(struct perf_timers *timers, pid_t tid)
{
    FOR_EACH_RING(ring, timers)
    {
        const int cpu = (int)(ring - timers->rings);

        if (!ring->control)
            continue;

        const int timer = open_timer(timers, tid, cpu);
        if (timer < 0)
            return errno == ESRCH ? 0 : errno;
        *VECTOR_ADD(&timers->opened) = (struct perf_timer){timer, cpu};
        if (ioctl(timer, PERF_EVENT_IOC_SET_OUTPUT, ring->owner) != 0)
            return errno;
    }
    return 0;
}

struct error *perf_timers_add(struct perf_timers *timers, pid_t tid)
{
    const int number = perf_timers_try_add(timers, tid);

    return number ? explain_thread(number, tid) : NULL;
}

void perf_timers_remove(struct perf_timers *timers, size_t first, size_t count)
{
    for (size_t at = first; at < timers->opened.count; at++) {
        if (at < first + count)
            close(timers->opened.items[at].descriptor);
        else
            timers->opened.items[at - count] = timers->opened.items[at];
    }
    timers->opened.count -= count;
}

void perf_timers_stop(struct perf_timers *timers)
{
    VECTOR_FOR_EACH(timer, &timers->opened)
        ioctl(timer->descriptor, PERF_EVENT_IOC_DISABLE, 0);
}

void perf_timers_forget_rings(struct perf_timers *timers)
{
    FOR_EACH_RING(ring, timers)
    {
        ring->control = NULL;
        /* The fork may have caught a thread that was growing it. */
        ring->collected = (struct buffer){0};
    }
}

void perf_timers_close(struct perf_timers *timers)
{
    VECTOR_FOR_EACH(timer, &timers->opened)
        close(timer->descriptor);
    unmap_rings(timers);
    FOR_EACH_RING(ring, timers)
    {
        close_cleanup(&ring->owner);
        buffer_free(&ring->collected);
        buffer_free(&ring->backlog);
    }
    VECTOR_FREE(&timers->opened);
    free(timers->rings);
}
