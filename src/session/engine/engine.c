/* An engine's own life, and the clock and bell that wake its owner. */
#include "session/engine/engine.h"

#include "base/first_line.h"
#include "session/engine/adoption.h"
#include "session/engine/chunk.h"
#include "session/engine/collect.h"
#include "session/engine/event_queue.h"
#include "session/engine/output.h"
#include "session/engine/publish.h"
#include "shared/home.h"
#include "shared/recording.h"
#include "shared/ring/clock.h"
#include "shared/time_namespace.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/timerfd.h>

enum {
    EXIT_CHECK_NS = 1000000000,
};

uint64_t random_number(void)
{
    uint64_t number = 0;

    /* Before the kernel's pool is ready, as in a machine that has just booted, time will do. */
    if (getrandom(&number, sizeof number, GRND_NONBLOCK) != sizeof number)
        number = hash_pair(clock_read(CLOCK_REALTIME), getpid());
    return number | 1;
}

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

static bool clock_is_counter(void)
{
    char source[64];

    read_first_line("/sys/devices/system/clocksource/clocksource0/current_clocksource", source,
                    sizeof source);
    return *source && strcmp(source, ARCH_CLOCK_SOURCE) == 0;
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

static struct error *engine_new(const char *run_directory, struct engine **made)
{
    struct engine *engine = *made = NEW(struct engine);
    struct ipc_namespace *own;
    struct home home;

    home_find(&home);
    *engine = (struct engine){
        .run_directory = copy_string(run_directory),
        .place = run_directory && home_is_system(&home) ? TRACER_SYSTEM_DAEMON : TRACER_USER_DAEMON,
        .home = home.identity,
        .identity = run_directory ? hash_pair(home.identity, geteuid()) : random_number(),
        .cpu_count = possible_cpus(),
        .clock_is_counter = clock_is_counter(),
        .time_offset = time_namespace_offset(),
        .rules_serial = (uint32_t)random_number(),
        .events = -1,
        .alarm = -1,
        .queue_alarm = -1,
        .timer = -1,
    };
    scanner_open(engine, &home);
    TRY(open_descriptors(engine));
    TRY(namespace_open_own(run_directory ? engine->place == TRACER_SYSTEM_DAEMON : geteuid() == 0,
                           engine->alarm, &own));
    *VECTOR_ADD(&engine->namespaces) = own;
    return registries_open(engine, &home);
}

struct error *engine_open_private(struct engine **opened)
{
    AUTO(engine_close) struct engine *engine = NULL;

    TRY(engine_new(NULL, &engine));
    *opened = TAKE(engine);
    return NULL;
}

void engine_mark_process(const struct engine *engine)
{
    AUTO_FREE char *token = format_string("%" PRIx64, engine->token);
    struct rlimit limit;

    setenv(RECORDING_VARIABLE, token, 1);
    if (getrlimit(RLIMIT_LOCKS, &limit) == 0)
        setrlimit(RLIMIT_LOCKS, &(struct rlimit){engine->token, limit.rlim_max});
}

struct error *engine_open(const char *run_directory, const struct remote_kind *relay,
                          struct engine **opened)
{
    AUTO(engine_close) struct engine *engine = NULL;
    struct stat status;

    /* A file that reaches `ulimit -f` is then a failed write like any other. */
    signal(SIGXFSZ, SIG_IGN);
    TRY(engine_new(run_directory, &engine));
    engine->relay = relay;
    /* Every user's programs read the hint there. */
    if (engine->place == TRACER_SYSTEM_DAEMON && stat(run_directory, &status) == 0)
        chmod(run_directory, status.st_mode | 0111);
    TRY(engine_load_sessions(engine));
    scanner_resume(engine);
    engine_adopt_sessions(engine);
    TRY(engine_publish(engine));
    VECTOR_FOR_EACH(ipc, &engine->namespaces)
        remove_stale_rules(engine, *ipc);
    deliver_leftover_spools(engine);
    engine_set_timer(engine);
    *opened = TAKE(engine);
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
    free(engine->run_directory);
    free(engine);
}

static void bring_forward(uint64_t *earliest, uint64_t time)
{
    if (time && (!*earliest || time < *earliest))
        *earliest = time;
}

void engine_set_timer(struct engine *engine)
{
    uint64_t earliest = 0;

    if (!engine_awaits_exits(engine))
        engine->next_exit_check = 0;
    else if (!engine->next_exit_check)
        engine->next_exit_check = monotonic_now() + EXIT_CHECK_NS;
    bring_forward(&earliest, engine->next_exit_check);
    bring_forward(&earliest, engine->scanner.next_round);
    VECTOR_FOR_EACH(session, &engine->sessions) {
        /* Its worker sets the timer again when it gets there. */
        if ((*session)->is_tending_queued)
            continue;
        bring_forward(&earliest, (*session)->next_rotation);
        bring_forward(&earliest, (*session)->next_live_flush);
    }

    const struct itimerspec when = {
        .it_value = {(time_t)(earliest / 1000000000), (long)(earliest % 1000000000)}};
    timerfd_settime(engine->timer, TFD_TIMER_ABSTIME, &when, NULL);
}

int engine_descriptor(const struct engine *engine)
{
    return engine->events;
}

void engine_dispatch(struct engine *engine)
{
    eventfd_t count;

    scanner_dispatch(engine);

    const bool rang = eventfd_read(engine->alarm, &count) == 0;
    if (rang || (engine->next_exit_check && monotonic_now() >= engine->next_exit_check)) {
        engine->next_exit_check = 0;
        registries_refresh(engine);
        engine_collect_buffers(engine);
        engine->arrivals++;
        if (engine->queue_count)
            eventfd_write(engine->queue_alarm, 1);
    }
    VECTOR_FOR_EACH(session, &engine->sessions) {
        if (session_is_due(*session))
            session_ask_tending(*session);
    }
    /* Setting the timer also makes it unreadable again. */
    engine_set_timer(engine);
}

void engine_add_session(struct engine *engine, struct session *session)
{
    const size_t later = session->state.queue_note ? 0 : engine->queue_count;
    struct session **place = VECTOR_ADD(&engine->sessions) - later;

    memmove(place + 1, place, later * sizeof(struct session *));
    *place = session;
    engine->queue_count += session->state.queue_note != NULL;
}

size_t engine_session_count(const struct engine *engine)
{
    return engine->sessions.count - engine->queue_count;
}

struct session *engine_session_at(const struct engine *engine, size_t index)
{
    return engine->sessions.items[index];
}

struct session *engine_find_session(const struct engine *engine, const char *name)
{
    VECTOR_FOR_EACH(session, &engine->sessions) {
        if (!(*session)->state.queue_note && strcmp((*session)->config->name, name) == 0)
            return *session;
    }
    return NULL;
}
