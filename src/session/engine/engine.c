/* An engine's own life, and the clock and bell that wake its tracer. */
#include "session/engine/engine.h"

#include "base/first_line.h"
#include "session/engine/chunk.h"
#include "session/engine/collect.h"
#include "session/engine/publish.h"
#include "session/engine/timer.h"
#include "session/engine/trace_clock.h"
#include "shared/ring/clock.h"
#include "shared/ring/clock_source.h"
#include "shared/time_namespace.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

/* A CPU beyond this count, on a machine without /sys, sends its writers to the lanes. */
static uint32_t possible_cpus(void)
{
    char list[4096];

    read_first_line("/sys/devices/system/cpu/possible", list, sizeof list);

    const char *last = list + strlen(list);
    while (last > list && last[-1] >= '0' && last[-1] <= '9')
        last--;
    return *last ? strtoul(last, NULL, 10) + 1 : (uint32_t)sysconf(_SC_NPROCESSORS_CONF);
}

static struct error *open_descriptors(struct engine *engine)
{
    struct epoll_event readable = {.events = EPOLLIN};

    if ((engine->events = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
        (engine->alarm = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0 ||
        (engine->queue_alarm = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0 ||
        (engine->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)) < 0 ||
        epoll_ctl(engine->events, EPOLL_CTL_ADD, engine->alarm, &readable) != 0 ||
        epoll_ctl(engine->events, EPOLL_CTL_ADD, engine->timer, &readable) != 0)
        return error_system(errno, "Cannot make the engine's timers");
    return NULL;
}

struct error *engine_open(const struct engine_policy *policy, const struct home *home,
                          struct engine **opened)
{
    struct engine *engine = *opened = NEW(struct engine);
    struct ipc_namespace *own;

    *engine = (struct engine){
        .policy = *policy,
        .cpu_count = possible_cpus(),
        .clock_is_counter = clock_is_counter(),
        .time_offset = time_namespace_offset(),
        .rules_serial = (uint32_t)random_number(),
        .events = -1,
        .alarm = -1,
        .queue_alarm = -1,
        .timer = -1,
    };
    engine->policy.state_directory = copy_string(policy->state_directory);
    engine->policy.hint_directory = copy_string(policy->hint_directory);
    scanner_open(engine, home);
    TRY(open_descriptors(engine));
    TRY(clock_plug_in_load());
    TRY(namespace_open_own(policy->is_open_to_all, engine->alarm, &own));
    *VECTOR_ADD(&engine->namespaces) = own;
    return NULL;
}

void engine_close(struct engine *engine)
{
    bool any_active = false;

    /* A worker that is stuck still uses the engine, which is then left as a kill would leave it. */
    if (workers_are_busy())
        return;
    VECTOR_FOR_EACH(session, &engine->sessions) {
        any_active |= (*session)->state.is_active;
        session_free(*session);
    }
    VECTOR_FREE(&engine->sessions);
    if (engine->has_published && !any_active)
        engine_unpublish(engine);
    scanner_close(engine);
    registries_close(engine);
    VECTOR_FOR_EACH(ipc, &engine->namespaces)
        namespace_close(*ipc);
    VECTOR_FREE(&engine->namespaces);
    close_cleanup(&engine->events);
    close_cleanup(&engine->alarm);
    close_cleanup(&engine->queue_alarm);
    close_cleanup(&engine->timer);
    free(engine->policy.state_directory);
    free(engine->policy.hint_directory);
    free(engine);
}

void engine_dispatch(struct engine *engine)
{
    eventfd_t count;

    scanner_dispatch(engine);

    const bool rang = eventfd_read(engine->alarm, &count) == 0;
    if (rang || (engine->next_exit_check && monotonic_now() >= engine->next_exit_check)) {
        engine->next_exit_check = 0;
        registries_refresh(engine, NULL);
        engine_collect_buffers(engine);
        engine->arrivals++;
        if (engine->hidden_count)
            eventfd_write(engine->queue_alarm, 1);
    }
    VECTOR_FOR_EACH(session, &engine->sessions) {
        if (session_is_due(*session))
            session_ask_tending(*session);
    }
    /* Setting the timer also makes it unreadable again. */
    engine_set_timer(engine);
}

size_t engine_session_count(const struct engine *engine)
{
    return engine->sessions.count - engine->hidden_count;
}

struct session *engine_find_session(const struct engine *engine, const char *name)
{
    VECTOR_FOR_EACH(session, &engine->sessions) {
        if (!(*session)->kind.is_hidden && strcmp((*session)->config->name, name) == 0)
            return *session;
    }
    return NULL;
}
