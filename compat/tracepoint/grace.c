#include "tracepoint/grace.h"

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
    /* A thread that jumped out of a tracepoint never leaves, and must not hang the exit. */
    MOST_NAPS = 30000,
};

struct page {
    struct grace_slot slots[SLOTS_IN_A_PAGE];
    struct page *next;
};

static struct page first_page;
static struct grace_slot last_resort = {.shared = true};
static pthread_key_t own_slot;
static bool has_key;

#define FOR_EACH_SLOT(slot)                                     \
    for (struct page *page = &first_page; page;                 \
         page = __atomic_load_n(&page->next, __ATOMIC_ACQUIRE)) \
        for (struct grace_slot *slot = page->slots; slot < page->slots + SLOTS_IN_A_PAGE; slot++)

static void vacate(struct grace_slot *slot)
{
    slot->depth = 0;
    __atomic_store_n(&slot->holder, NULL, __ATOMIC_RELEASE);
}

static void end_thread(void *slot)
{
    *((struct grace_slot *)slot)->holder = NULL;
    vacate(slot);
}

static bool is_foreign(struct grace_slot *slot)
{
    return __atomic_load_n(&slot->holder, __ATOMIC_ACQUIRE) &&
           !(has_key && slot == pthread_getspecific(own_slot));
}

static void forget_other_threads(void)
{
    FOR_EACH_SLOT(slot)
    {
        if (has_key && is_foreign(slot))
            vacate(slot);
    }
}

static void prepare(void)
{
    has_key = pthread_key_create(&own_slot, end_thread) == 0;
    pthread_atfork(NULL, NULL, forget_other_threads);
    /* Instant while the process has one thread, and slow later. */
    syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
}

void grace_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, prepare);
}

static struct grace_slot *take_slot(struct grace_slot **holder)
{
    FOR_EACH_SLOT(slot)
    {
        struct grace_slot **nobody = NULL;

        if (!__atomic_load_n(&slot->holder, __ATOMIC_RELAXED) &&
            __atomic_compare_exchange_n(&slot->holder, &nobody, holder, false, __ATOMIC_SEQ_CST,
                                        __ATOMIC_RELAXED))
            return slot;
    }

    struct page *fresh =
        mmap(NULL, sizeof *fresh, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (fresh == MAP_FAILED)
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

    if (!__atomic_compare_exchange_n(holder, &claimed_by_handler, slot, false, __ATOMIC_RELAXED,
                                     __ATOMIC_RELAXED))
        vacate(slot);
    else if (has_key && !slot->shared)
        pthread_setspecific(own_slot, slot);
    errno = saved_errno;
    return *holder;
}

/* A raw call, since nanosleep() would let the thread be cancelled here. */
static void nap(long nanoseconds)
{
    syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = nanoseconds}, NULL);
}

/* After this, a thread has either made its entry visible or will see the caller's stores. */
static void order_other_threads(void)
{
    /* Where the call is refused, far more time than any processor holds a store back will do. */
    if (syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) != 0)
        nap(10 * NAP_NS);
}

void grace_wait(void)
{
    bool ordered = false;
    unsigned naps = 0;

    /* Pairs with the claim of a slot: a thread that is not seen here sees the caller's stores. */
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    FOR_EACH_SLOT(slot)
    {
        if (!is_foreign(slot))
            continue;
        if (!ordered)
            order_other_threads();
        ordered = true;
        while (__atomic_load_n(&slot->depth, __ATOMIC_ACQUIRE) && naps++ < MOST_NAPS)
            nap(NAP_NS);
    }
}
