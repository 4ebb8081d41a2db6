#include "session/engine/timer.h"

#include "session/engine/memory.h"
#include "shared/ring/clock.h"

#include <sys/eventfd.h>
#include <sys/timerfd.h>

enum {
    EXIT_CHECK_NS = 1000000000,
};

bool session_awaits_exits(const struct session *session)
{
    FOR_EACH_BUFFER(buffer, session) {
        if (may_have_ended(buffer) && (!buffer->has_ended || session->output.store))
            return true;
    }
    return false;
}

static void bring_forward(uint64_t *earliest, uint64_t time)
{
    if (time && (!*earliest || time < *earliest))
        *earliest = time;
}

void engine_set_timer(struct engine *engine)
{
    uint64_t earliest = 0;
    bool awaits_exits = false;

    VECTOR_FOR_EACH(session, &engine->sessions)
        awaits_exits = awaits_exits || session_awaits_exits(*session);
    if (!awaits_exits)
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
        bring_forward(&earliest, (*session)->next_reclaim);
    }

    const struct itimerspec when = {
        .it_value = {(time_t)(earliest / 1000000000), (long)(earliest % 1000000000)}};
    timerfd_settime(engine->timer, TFD_TIMER_ABSTIME, &when, NULL);
}

void session_set_schedule(struct session *session)
{
    const struct session_config *config = session->config;
    const bool runs = session->state.is_active && session->output.store;
    const uint64_t now = monotonic_now();

    session->next_rotation =
        runs && config->rotate_every_us ? now + 1000 * config->rotate_every_us : 0;
    session->next_live_flush =
        runs && config->live_timer_us ? now + 1000 * config->live_timer_us : 0;
    session->next_reclaim = session_next_reclaim(session);
    STORE(&session->output.byte_limit, runs ? config->rotate_every_bytes : 0, RELAXED);
    if (runs && config->rotate_every_bytes)
        eventfd_write(session->engine->alarm, 1);
    engine_set_timer(session->engine);
}
