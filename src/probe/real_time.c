#include "probe/real_time.h"

#include "probe/binder.h"
#include "probe/clearance.h"
#include "probe/join.h"
#include "probe/own_stack.h"
#include "probe/thread.h"
#include "shared/ring/life.h"

#include <errno.h>
#include <sillage/realtime.h>
#include <sys/mman.h>

enum {
    /* Plans are made as sites first fire, and their room can't grow. This holds thousands. */
    FINAL_PLAN_ROOM = 1 << 20,
    MOST_PAUSES = 1000,
};

static void ask_for_polling(const struct binding *binding)
{
    for (uint32_t index = 0; index < binding->channel_count; index++) {
        const struct bound_channel *channel = &binding->channels[index];

        if (!channel->attachment)
            continue;

        struct ring_set *set =
            channel_rings(channel->attachment->memory, &channel->published->geometry, false).set;
        STORE(&set->must_poll, 1, SEQ_CST);
        futex_ring(&set->bell);
    }
}

/* Page by page, as some are not writable and some may not be mapped. */
static void prefault_library(void)
{
    const size_t page_size = sysconf(_SC_PAGESIZE);

    for (char *page = __ehdr_start; page < _end; page += page_size) {
        if (page >= __bss_start)
            prefault_pages(page, page_size);
        else if (madvise(page, page_size, MADV_POPULATE_WRITE) != 0)
            madvise(page, page_size, MADV_POPULATE_READ);
    }
}

static void prefault(struct binding *binding)
{
    const bool uses_lanes = rseq_area_of_thread() == &no_rseq_area;

    for (uint32_t index = 0; index < binding->channel_count; index++) {
        if (binding->channels[index].attachment)
            attachment_prefault(binding->channels[index].attachment,
                                binding->channels[index].published, uses_lanes);
    }
    prefault_pages(binding, binding->size);
    prefault_pages(process.registry, offsetof(struct registry, catalog));
    prefault_library();
}

static bool records_stacks(const struct binding *binding)
{
    for (uint32_t index = 0; index < binding->channel_count; index++) {
        if (binding->channels[index].published->geometry.stack_capacity)
            return true;
    }
    return false;
}

static void prepare_stacks(unsigned reasons)
{
    struct presence *const presence = thread_presence();
    const uint32_t depth = thread_enter(presence);

    if (records_stacks(LOAD(&process.binding, ACQUIRE)))
        own_stack_prepare(reasons & BAN_REAL_TIME);
    thread_leave(presence, depth);
}

/* Another thread may have found calls allowed just before. One that is frozen is given up on. */
static void let_threads_finish(void)
{
    threads_have_left(MOST_PAUSES);
    for (int pauses = 0; pauses < MOST_PAUSES && LOAD(&syscall_ban.callers, SEQ_CST); pauses++)
        thread_pause();
}

static void forbid_system_calls(unsigned reasons)
{
    /* This may come before the library's own constructor, from another's. */
    if (!process_is_ready()) {
        STORE(&system_calls_forbidden, true, SEQ_CST);
        clearance_give_up();
        return;
    }
    /* A report needs it, and /proc is about to be out of reach. */
    process_time_offset();
    binding_reserve(FINAL_PLAN_ROOM);
    prepare_stacks(reasons);
    context_refresh(&syscall_ban.identity, UINT32_MAX);
    STORE(&system_calls_forbidden, true, SEQ_CST);
    let_threads_finish();

    struct binding *binding = LOAD(&process.binding, SEQ_CST);
    ask_for_polling(binding);
    if (reasons & BAN_REAL_TIME && binding != &no_binding)
        prefault(binding);
    if (binding->channel_count && rseq_area_of_thread() == &no_rseq_area && !fork_page.life)
        fork_page.life = life_token_create();
}

void stop_system_calls(unsigned reasons)
{
    const int saved = errno;

    if (!LOAD(&system_calls_forbidden, ACQUIRE))
        forbid_system_calls(reasons);
    __atomic_fetch_or(&syscall_ban.reasons, reasons, __ATOMIC_SEQ_CST);
    if (reasons & BAN_NO_CLOCK && process.registry) {
        binding_forget_plans();
        process_report(TROUBLE_NO_CLOCK, 0, 0, "");
    }
    errno = saved;
}

void sillage_enter_real_time(void)
{
    stop_system_calls(BAN_REAL_TIME);
}
