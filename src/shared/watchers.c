#include "shared/watchers.h"

#include "shared/ring/clock.h"
#include "shared/ring/layout.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Above any thread's id. */
#define STARTING FUTEX_TID_MASK

enum {
    /* Nothing marks the place of a process that ends before its thread has run, so it lapses. */
    LONGEST_START_MS = 100,
};

static uint32_t now_ms(void)
{
    return (uint32_t)(monotonic_now() / 1000000);
}

static bool change_thread(struct watcher_place *place, uint32_t from, uint32_t to)
{
    return CAS(&place->thread, &from, to, SEQ_CST, RELAXED);
}

static bool is_free(const struct watcher_place *place, uint32_t thread, uint32_t now)
{
    return !(thread & FUTEX_TID_MASK) ||
           (thread == STARTING && now - LOAD(&place->claimed_ms, RELAXED) > LONGEST_START_MS);
}

struct watcher_place *watcher_claim(struct watcher_table *table, uint32_t applied)
{
    const uint32_t now = now_ms();

    for (uint32_t index = 0; index < MOST_WATCHERS; index++) {
        struct watcher_place *place = &table->places[index];
        const uint32_t thread = LOAD(&place->thread, RELAXED);

        /* A lapsed place is left to the tracers while there are others, as its thread may come. */
        if (!is_free(place, thread, now) || (thread == STARTING && index < MOST_WATCHERS / 2))
            continue;
        STORE(&place->claimed_ms, now, RELAXED);
        if (!change_thread(place, thread, STARTING))
            continue;
        STORE(&place->applied, applied, RELAXED);
        STORE(&place->is_overdue, false, RELAXED);
        for (uint32_t count = LOAD(&table->count, RELAXED); count <= index;)
            __atomic_compare_exchange_n(&table->count, &count, index + 1, true, __ATOMIC_SEQ_CST,
                                        __ATOMIC_RELAXED);
        return place;
    }
    return NULL;
}

/* The list replaces libc's, which the watcher does not use. A process has one watcher at most. */
bool watcher_occupy(struct watcher_place *place)
{
    static struct robust_list_head head;
    static struct robust_list entry = {&head.list};

    head = (struct robust_list_head){.list = {&entry},
                                     .futex_offset = (char *)&place->thread - (char *)&entry};
    syscall(SYS_set_robust_list, &head, sizeof head);
    return change_thread(place, STARTING, (uint32_t)syscall(SYS_gettid));
}

void watcher_withdraw(struct watcher_place *place)
{
    change_thread(place, STARTING, 0);
}

bool watchers_have_applied(struct watcher_table *table, uint32_t change, bool give_up)
{
    const uint32_t count = LOAD(&table->count, SEQ_CST), now = now_ms();
    bool have_all = true;

    for (uint32_t index = 0; index < count && index < MOST_WATCHERS; index++) {
        struct watcher_place *place = &table->places[index];
        const uint32_t thread = LOAD(&place->thread, SEQ_CST);

        if (is_free(place, thread, now)) {
            if (thread == STARTING)
                watcher_withdraw(place);
        } else if (!LOAD(&place->is_overdue, RELAXED) &&
                   (int32_t)(LOAD(&place->applied, ACQUIRE) - change) < 0) {
            have_all = false;
            if (give_up)
                STORE(&place->is_overdue, true, RELAXED);
        }
    }
    return have_all;
}
