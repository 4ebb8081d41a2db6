#include "tracepoint/grace.h"

#include "probe/private.h"
#include "shared/thread_key.h"
#include "tracepoint/stuck.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    SLOTS_IN_A_PAGE = 63,
    NAP_NS = 100000,
    NAPS_BETWEEN_LOOKS = 1000, /* at why a thread has yet to leave */
};

struct slot_page {
    struct grace_slot slots[SLOTS_IN_A_PAGE];
    struct slot_page *next;
};

static struct slot_page first_page;
static struct grace_slot last_resort = {.shared = true};
static __thread struct grace_slot *own_slot __attribute__((tls_model("initial-exec")));
static pthread_key_t end_of_thread;
static bool has_key;

#define FOR_EACH_SLOT(slot)                                     \
    for (struct slot_page *page = &first_page; page;            \
         page = __atomic_load_n(&page->next, __ATOMIC_ACQUIRE)) \
        for (struct grace_slot *slot = page->slots; slot < page->slots + SLOTS_IN_A_PAGE; slot++)

static void vacate(struct grace_slot *slot)
{
    slot->depth = 0;
    __atomic_store_n(&slot->holder, NULL, __ATOMIC_RELEASE);
}

static void end_thread(void *slot)
{
    own_slot = *((struct grace_slot *)slot)->holder = NULL;
    vacate(slot);
}

static bool is_foreign(struct grace_slot *slot)
{
    return __atomic_load_n(&slot->holder, __ATOMIC_ACQUIRE) && slot != own_slot;
}

static void forget_other_threads(void)
{
    FOR_EACH_SLOT(slot)
    {
        if (is_foreign(slot))
            vacate(slot);
    }
}

static void register_barrier(void *unused)
{
    (void)unused;
    syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
}

static void prepare(void)
{
    has_key = pthread_key_create(&end_of_thread, end_thread) == 0;
    pthread_atfork(NULL, NULL, forget_other_threads);
    /* Instant while the process has one thread, and slow later. */
    sillage_private_make_system_calls(register_barrier, NULL);
}

void grace_prepare(void)
{
    static bool is_prepared;

    /* Modules come one at a time, from the loader. */
    if (!__atomic_exchange_n(&is_prepared, true, __ATOMIC_ACQ_REL))
        prepare();
}

struct map_request {
    size_t size;
    void *memory;
};

static void map_requested(void *opaque)
{
    struct map_request *request = opaque;

    request->memory =
        mmap(NULL, request->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void *grace_map(size_t size)
{
    struct map_request request = {size, MAP_FAILED};

    sillage_private_make_system_calls(map_requested, &request);
    return request.memory == MAP_FAILED ? NULL : request.memory;
}

/* A thread that ended unheard leaves its slot to the next whose variables have the same address. */
static struct grace_slot *take_slot(struct grace_slot **holder)
{
    FOR_EACH_SLOT(slot)
    {
        struct grace_slot **found = __atomic_load_n(&slot->holder, __ATOMIC_RELAXED);

        if (found == holder) {
            grace_count(slot, 0);
            return slot;
        }
        if (!found && __atomic_compare_exchange_n(&slot->holder, &found, holder, false,
                                                  __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
            return slot;
    }

    struct slot_page *fresh = grace_map(sizeof *fresh);

    if (!fresh)
        return &last_resort;
    fresh->slots[0].holder = holder;
    while (!__atomic_compare_exchange_n(&first_page.next, &fresh->next, fresh, false,
                                        __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
        continue;
    return fresh->slots;
}

struct grace_slot *grace_claim(struct grace_slot **holder)
{
    const int saved_errno = errno;
    struct grace_slot *slot = take_slot(holder), *claimed_by_handler = NULL;

    if (__atomic_compare_exchange_n(holder, &claimed_by_handler, slot, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED)) {
        own_slot = slot;
        if (has_key && !slot->shared)
            thread_key_try_set(end_of_thread, slot);
    } else if (slot != claimed_by_handler) {
        vacate(slot);
    }
    errno = saved_errno;
    return *holder;
}

/* A raw call, since nanosleep() would let the thread be cancelled here. */
static void sleep_briefly(void *is_done)
{
    *(bool *)is_done = !syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NS}, NULL);
}

/* In a sandbox it spins instead, for about as long. */
static void nap(void)
{
    bool is_done = false;

    sillage_private_make_system_calls(sleep_briefly, &is_done);
    for (volatile long turns = is_done ? 0 : NAP_NS; turns; turns--)
        continue;
}

static void send_barrier(void *is_done)
{
    *(bool *)is_done = !syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);
}

/* After this, a thread has either made its entry visible or will see the caller's stores. */
static void order_other_threads(void)
{
    bool is_done = false;

    sillage_private_make_system_calls(send_barrier, &is_done);
    /* Where the call is refused, far more time than any processor holds a store back will do. */
    for (int naps = is_done ? 0 : 10; naps; naps--)
        nap();
}

static bool wait_for_thread(const struct grace_slot *slot)
{
    for (unsigned naps = 1; __atomic_load_n(&slot->depth, __ATOMIC_ACQUIRE) & GRACE_DEPTH_MASK;
         naps++) {
        const enum stuck_verdict verdict = naps % NAPS_BETWEEN_LOOKS
                                               ? STUCK_KEEP_WAITING
                                               : stuck_examine(slot, naps / NAPS_BETWEEN_LOOKS);

        if (verdict != STUCK_KEEP_WAITING)
            return verdict == STUCK_HAS_JUMPED_OUT;
        nap();
    }
    return true;
}

bool grace_wait(void)
{
    bool ordered = false;

    /* Pairs with the claim of a slot: a thread that is not seen here sees the caller's stores. */
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    FOR_EACH_SLOT(slot)
    {
        if (!is_foreign(slot))
            continue;
        if (!ordered)
            order_other_threads();
        ordered = true;
        if (!wait_for_thread(slot))
            return false;
    }
    return true;
}
