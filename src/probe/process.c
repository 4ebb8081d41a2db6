#include "probe/process.h"

#include "probe/binding.h"
#include "probe/clearance.h"
#include "probe/environment.h"
#include "probe/listing.h"
#include "probe/private.h"
#include "probe/rendezvous.h"
#include "probe/seal.h"
#include "probe/statedump.h"
#include "probe/thread.h"
#include "probe/thread_names.h"
#include "shared/ring/futex.h"
#include "shared/ring/life.h"
#include "shared/time_namespace.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>

enum {
    NOT_STARTED,
    STARTING,
    READY,
    DORMANT, /* under a seccomp filter, until a tracer has cleared that */
    NO_REGISTRY,
};

static uint32_t state;
static __thread bool is_in_start __attribute__((tls_model("initial-exec")));
static uint32_t epochs;
static struct fork_page page_before_start;

struct process process = {.binding = &no_binding, .page = &page_before_start};

void *process_map(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    return memory == MAP_FAILED ? NULL : memory;
}

/* For a process that has no other thread in the library, so that its binding stays. */
static void announce_arrival(void)
{
    for (unsigned tracer = 0; tracer < TRACER_COUNT; tracer++) {
        const struct rules *rules = process.binding->sources[tracer].rules;

        if (rules && rules->wants_arrivals && !system_calls_forbidden)
            ring_tracer(rules, 0);
    }
}

/* Tracing is right without this. It serves listing, clean-up, and kernels that wipe no page. */
static void after_fork(void)
{
    const int saved = errno;

    /* The thread that was starting the library is not in this process. */
    if (state == STARTING && !is_in_start)
        state = clearance_gate() ? DORMANT : NO_REGISTRY;
    if (state != READY)
        return;
    *process.page = (struct fork_page){0};
    seal.held_off = 0;
    threads_after_fork();
    if (system_calls_forbidden)
        seal.identity.vpid = context_thread_id();
    else
        listing_after_fork();
    thread_names_note_self();
    announce_arrival();
    errno = saved;
}

static bool join(void)
{
    int segment;

    process.registry = rendezvous(&segment);
    if (!process.registry)
        return false;
    life_set_landmark(segment);
    for (unsigned tracer = 0; tracer < TRACER_COUNT; tracer++)
        process.hinted_rules[tracer] = LOAD(&process.registry->rules[tracer], RELAXED);
    __atomic_add_fetch(&process.registry->programs_started, 1, __ATOMIC_RELAXED);

    struct fork_page *page = process_map(sizeof *page);
    if (!page) {
        process_report(TROUBLE_MEMORY, 0, errno, "");
        return false;
    }
    madvise(page, sizeof *page, MADV_WIPEONFORK);
    process.page = page;
    threads_start();
    /* Its first call may ask the kernel, which a sandbox could forbid later. */
    rseq_area_of_thread();
    return true;
}

static uint32_t start(uint32_t from)
{
    if (from == NOT_STARTED && (is_switched_on("SILLAGE_OFF") || system_calls_forbidden))
        return NO_REGISTRY;
    if (from == NOT_STARTED && !clearance_obtain())
        return clearance_gate() ? DORMANT : NO_REGISTRY;
    return join() ? READY : NO_REGISTRY;
}

/* When a program wakes, all its threads come at once. One that is frozen is waited for only once.
 */
static uint32_t await_starter(void)
{
    static uint64_t deadline;
    uint32_t found;

    __atomic_compare_exchange_n(&deadline, &(uint64_t){0},
                                clock_read(CLOCK_MONOTONIC_COARSE) + ARRIVAL_PATIENCE_NS, false,
                                __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    while ((found = LOAD(&state, ACQUIRE)) == STARTING &&
           clock_read(CLOCK_MONOTONIC_COARSE) < LOAD(&deadline, RELAXED)) {
    }
    return found;
}

bool process_is_ready(void)
{
    uint32_t found = LOAD(&state, ACQUIRE);

    if (found == READY || is_in_start)
        return found == READY;
    is_in_start = true;
    /* The dynamic loader may reach a traced malloc before libc has set the environment. */
    if (((found == NOT_STARTED && environ) ||
         (found == DORMANT && !LOAD(&system_calls_forbidden, ACQUIRE) && clearance_has_come())) &&
        __atomic_compare_exchange_n(&state, &found, STARTING, false, __ATOMIC_ACQUIRE,
                                    __ATOMIC_ACQUIRE)) {
        found = start(found);
        STORE(&state, found, RELEASE);
    }
    if (found == STARTING)
        found = await_starter();
    is_in_start = false;
    return found == READY;
}

bool process_is_dormant(void)
{
    return LOAD(&state, ACQUIRE) == DORMANT;
}

bool process_has_no_registry(void)
{
    return LOAD(&state, RELAXED) == NO_REGISTRY;
}

uint32_t process_epoch(void)
{
    uint32_t epoch = LOAD(&process.page->epoch, RELAXED);

    if (epoch)
        return epoch;

    const uint32_t fresh = __atomic_add_fetch(&epochs, 1, __ATOMIC_RELAXED);
    return __atomic_compare_exchange_n(&process.page->epoch, &epoch, fresh, false, __ATOMIC_RELAXED,
                                       __ATOMIC_RELAXED)
               ? fresh
               : epoch;
}

int64_t process_time_offset(void)
{
    static int64_t offset;
    static bool is_known;

    if (!LOAD(&is_known, ACQUIRE)) {
        STORE(&offset, time_namespace_offset(), RELAXED);
        STORE(&is_known, true, RELEASE);
    }
    return LOAD(&offset, RELAXED);
}

void process_report_to(struct registry *registry, enum trouble_kind kind, uint64_t channel,
                       int number, const char *detail)
{
    const uint32_t sequence = __atomic_add_fetch(&registry->trouble_count, 1, __ATOMIC_RELAXED);
    struct trouble *const shared = &registry->troubles[(sequence - 1) % REGISTRY_TROUBLES];
    struct trouble trouble = {.kind = kind, .channel = channel, .number = number};

    trouble.rules_read_at = LOAD(&process.rules_read_at, RELAXED);
    if (trouble.rules_read_at)
        trouble.rules_read_at -= process_time_offset();
    if (LOAD(&system_calls_forbidden, ACQUIRE)) {
        trouble.pid = seal.identity.vpid;
        memcpy(trouble.program, seal.identity.procname, sizeof trouble.program);
    } else {
        trouble.pid = getpid();
        prctl(PR_GET_NAME, trouble.program);
    }
    memcpy(trouble.detail, detail, strnlen(detail, sizeof trouble.detail - 1));
    *shared = trouble;
    STORE(&shared->sequence, sequence, RELEASE);
}

void process_report(enum trouble_kind kind, uint64_t channel, int number, const char *detail)
{
    process_report_to(process.registry, kind, channel, number, detail);
}

static const uint32_t *change_counter(void)
{
    static uint32_t never;

    return process_is_ready() ? &process.registry->changes : &never;
}

void sillage_private_interrupt_wait(void)
{
    const int saved = errno;

    futex_wake(change_counter());
    errno = saved;
}

uint32_t sillage_private_wait_for_change(uint32_t seen, int timeout_ms)
{
    const int saved = errno;
    const uint32_t *changes = change_counter();

    /* A tracer that clears a dormant program has no way to wake its threads. */
    if (process_is_dormant() && (unsigned)timeout_ms > CLEARANCE_LOOK_NS / 1000000)
        timeout_ms = CLEARANCE_LOOK_NS / 1000000;
    if (timeout_ms)
        futex_wait(changes, seen, timeout_ms < 0 ? WAIT_FOREVER : timeout_ms * UINT64_C(1000000));
    errno = saved;
    return LOAD(changes, ACQUIRE);
}

/* Binding here means that a program which then drops privileges or sandboxes itself is traced. */
__attribute__((constructor(101))) static void start_process(void)
{
    const int saved = errno;
    const bool is_ready = process_is_ready();

    if (!process_has_no_registry()) {
        pthread_atfork(NULL, NULL, after_fork);
        statedump_register();
        thread_names_start();
    }
    if (is_ready) {
        STORE(&process.is_loading, true, RELAXED);
        if (binding_has_rules())
            binding_update();
        STORE(&process.is_loading, false, RELAXED);
        thread_names_note_self();
        announce_arrival();
    }
    if (is_switched_on("SILLAGE_REAL_TIME"))
        seal_process(SEAL_REAL_TIME);
    errno = saved;
}
