#include "session/engine/session.h"

#include "base/hash.h"
#include "session/engine/engine.h"
#include "shared/ring/clock.h"

#include <sys/random.h>

enum {
    MOST_PROBLEMS = 16
};

uint64_t random_number(void)
{
    uint64_t number = 0;

    /* Before the kernel's pool is ready, as in a machine that has just booted, time will do. */
    if (getrandom(&number, sizeof number, GRND_NONBLOCK) != sizeof number)
        number = hash_pair(clock_read(CLOCK_REALTIME), getpid());
    return number | 1;
}

void add_missing_channels(struct session *session)
{
    while (session->channels.count < session->config->channels.count) {
        VECTOR_ADD(&session->channels);
        VECTOR_ADD(&session->state.channels);
    }
}

struct session *session_new(struct engine *engine, struct session_config *config)
{
    struct session *session = NEW(struct session);

    session->engine = engine;
    session->config = config;
    session->output.alarm = engine->alarm;
    session->worker = worker_new(session);
    add_missing_channels(session);
    return session;
}

/* Missed programs are counted apart, as there can be any number, and must not hide a full disk. */
void session_note(struct session *session, struct error *problem)
{
    AUTO(error_free) struct error *unless_new = problem;
    size_t alike = 0;

    if (!problem)
        return;

    const bool is_missed = problem->code == PROBLEM_PROGRAM_MISSED;
    VECTOR_FOR_EACH(known, &session->problems) {
        if (strcmp((*known)->cause, problem->cause) == 0)
            return;
        alike += ((*known)->code == PROBLEM_PROGRAM_MISSED) == is_missed;
    }
    if (alike < MOST_PROBLEMS)
        *VECTOR_ADD(&session->problems) = TAKE(unless_new);
    else if (alike == MOST_PROBLEMS)
        *VECTOR_ADD(&session->problems) =
            is_missed ? error_code(error_new("More programs than these were not traced throughout"),
                                   PROBLEM_PROGRAM_MISSED)
                      : error_new("There were more problems than these");
}

void session_note_missed(struct session *session, struct error *cause)
{
    session_note(session, error_code(cause, PROBLEM_PROGRAM_MISSED));
}

const struct session_config *session_config(const struct session *session)
{
    return session->previous_config ?: session->config;
}

bool session_is_active(const struct session *session)
{
    return session->state.is_active && !session->is_starting;
}

bool session_keeps_buffers(const struct session *session)
{
    return session->config->mode == SESSION_SNAPSHOT || !session->config->output;
}

const struct session *session_in_charge(const struct session *session)
{
    const struct engine *engine = session->engine;

    for (size_t index = 0; session->state.counts_for && index < engine_session_count(engine);
         index++) {
        if (engine->sessions.items[index]->state.seed == session->state.counts_for)
            return engine->sessions.items[index];
    }
    return session->state.counts_for ? NULL : session;
}

bool session_traces_programs(const struct session *session)
{
    const struct session *in_charge = session_in_charge(session);

    VECTOR_FOR_EACH(channel, &session_config(session)->channels) {
        if (domain_is_in_programs(channel->domain) && channel->enabled)
            return session_is_active(session) && in_charge && session_is_active(in_charge);
    }
    return false;
}

bool buffer_stands_alone(const struct channel_buffer *buffer)
{
    return buffer->is_private || buffer->is_containers;
}

struct channel_buffer *channel_user_buffer(const struct session *session, size_t index, uid_t user)
{
    VECTOR_FOR_EACH(buffer, &session->channels.items[index].buffers) {
        if (!buffer_stands_alone(*buffer) && (*buffer)->user == user)
            return *buffer;
    }
    VECTOR_FOR_EACH(buffer, &session->channels.items[index].unadopted) {
        if (!buffer_stands_alone(*buffer) && (*buffer)->user == user)
            return *buffer;
    }
    return NULL;
}

struct channel_buffer *channel_own_buffer(const struct session *session, size_t index)
{
    return channel_user_buffer(session, index, geteuid());
}

void error_vector_free(error_vector *problems)
{
    VECTOR_FOR_EACH(problem, problems)
        error_free(*problem);
    VECTOR_FREE(problems);
}
