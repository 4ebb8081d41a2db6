/* What the library does when it is loaded, and in the child of a fork. */
#include "probe/attachment.h"
#include "probe/binder.h"
#include "probe/environment.h"
#include "probe/join.h"
#include "probe/plug_in_loader.h"
#include "probe/program_entry.h"
#include "probe/real_time.h"
#include "probe/state_hooks.h"
#include "probe/statedump.h"
#include "probe/thread.h"
#include "probe/thread_names.h"

#include <errno.h>
#include <pthread.h>

/* For a process that has no other thread in the library, so that its binding stays. */
static void announce_arrival(void)
{
    for (unsigned tracer = 0; tracer < TRACER_COUNT; tracer++) {
        const struct rules *rules = process.binding->sources[tracer].rules;

        if (rules && rules->wants_arrivals && !system_calls_forbidden)
            ring_doorbell(rules, 0);
    }
}

/* Tracing is right without this. It serves listing, clean-up, and kernels that wipe no page. */
static void after_fork(void)
{
    const int saved = errno;

    state_after_fork();
    if (!process_is_ready_after_fork())
        return;
    fork_page.key = fork_page.epoch = fork_page.life = 0;
    thread_forget_binding();
    syscall_ban.callers = 0;
    threads_after_fork();
    if (system_calls_forbidden)
        syscall_ban.identity.vpid = context_thread_id();
    else
        program_entry_after_fork();
    thread_names_note_self();
    announce_arrival();
    errno = saved;
}

/* Binding here means that a program which then drops privileges or sandboxes itself is traced. */
__attribute__((constructor(101))) static void start_process(void)
{
    const int saved = errno;
    const bool is_ready = process_is_ready();

    if (is_ready || !process_has_no_registry()) {
        pthread_atfork(state_before_fork, state_after_fork, after_fork);
        attachments_read_environment();
        statedump_register();
        thread_names_start();
        plug_ins_load();
    }
    if (is_ready) {
        STORE(&process.is_loading, true, RELAXED);
        if (process_has_rules())
            binding_update();
        STORE(&process.is_loading, false, RELAXED);
        thread_names_note_self();
        announce_arrival();
    }
    if (is_switched_on("SILLAGE_REAL_TIME"))
        stop_system_calls(BAN_REAL_TIME);
    errno = saved;
}
