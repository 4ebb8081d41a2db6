#include "probe/program_entry.h"

#include "probe/process.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_PROBES = 64,
    WORD_COUNT = CATALOG_CAPACITY / 32,
};

/* The truth, which a child inherits. The registry has a copy. */
static uint32_t events[WORD_COUNT];
static struct registry_program *place;
static uint32_t place_epoch;

/* A process that was killed, or that called exec, has left its place behind. */
static struct registry_program *claim_place(int32_t pid, bool from_the_dead)
{
    for (int step = 0; step < MOST_PROBES; step++) {
        struct registry_program *program =
            &process.registry->programs[(pid + step) % REGISTRY_PROGRAMS];
        int32_t found = LOAD(&program->pid, RELAXED);

        if ((found <= 0 || found == pid ||
             (from_the_dead && kill(found, 0) != 0 && errno == ESRCH)) &&
            CAS(&program->pid, &found, pid, ACQUIRE, RELAXED)) {
            /* No program has had a later id, and the pages beyond need not be touched. */
            const uint32_t words = (catalog_count(&process.registry->catalog) + 31) / 32;

            memcpy(program->events, events, words * sizeof *events);
            return program;
        }
    }
    return NULL;
}

/* NULL if too many programs are running. This one is then traced, but not listed. */
static struct registry_program *own_place(void)
{
    const uint32_t epoch = process_epoch();

    if (LOAD(&place_epoch, ACQUIRE) != epoch) {
        if (LOAD(&system_calls_forbidden, RELAXED))
            return NULL;
        STORE(&place, claim_place(getpid(), true), RELAXED);
        STORE(&place_epoch, epoch, RELEASE);
    }
    return LOAD(&place, RELAXED);
}

void program_entry_add_event(uint32_t id)
{
    struct registry_program *program = own_place();

    __atomic_fetch_or(&events[id / 32], 1U << id % 32, __ATOMIC_RELAXED);
    if (program)
        __atomic_fetch_or(&program->events[id / 32], 1U << id % 32, __ATOMIC_RELAXED);
}

static bool has_place(void)
{
    return place && place_epoch == process_epoch();
}

void program_entry_remove_event(uint32_t id)
{
    __atomic_fetch_and(&events[id / 32], ~(1U << id % 32), __ATOMIC_RELAXED);
    if (has_place())
        __atomic_fetch_and(&place->events[id / 32], ~(1U << id % 32), __ATOMIC_RELAXED);
}

void program_entry_after_fork(void)
{
    const int32_t pid = context_thread_id();

    if (!place)
        return;
    /* The parent may have installed a filter unseen, so system calls are the last resort. */
    place = claim_place(pid, false) ?: process_has_rules() ? claim_place(pid, true) : NULL;
    place_epoch = process_epoch();
}

__attribute__((destructor(101))) static void leave_place(void)
{
    if (has_place())
        STORE(&place->pid, 0, RELEASE);
}
