/* Lets a forked copy of the process finish a session that the original was killed in. */
#include "session/engine/engine.h"
#include "session/engine/output.h"
#include "session/engine/source_channel.h"

pid_t session_fork(struct session *session)
{
    /* The copy must not catch a thread in mid-change. None holds these while a disk stalls. */
    source_channels_lock(session);
    VECTOR_FOR_EACH(trace, &session->traces)
        pthread_mutex_lock(&(*trace)->lock);

    const pid_t pid = fork();
    const int number = errno;

    VECTOR_FOR_EACH(trace, &session->traces)
        pthread_mutex_unlock(&(*trace)->lock);
    source_channels_unlock(session);
    FOR_EACH_BUFFER(buffer, session)
        buffer->has_standby |= pid >= 0;
    session->engine->has_new_namespace = false;
    errno = number;
    return pid;
}

bool session_has_new_buffers(const struct session *session)
{
    FOR_EACH_BUFFER(buffer, session) {
        if (!buffer->has_standby)
            return true;
    }
    return session->engine->has_new_namespace;
}

void session_forget_standby(struct session *session)
{
    FOR_EACH_BUFFER(buffer, session)
        buffer->has_standby = false;
}

struct error *session_take_over(struct session *session)
{
    /* The command's processes are no descendants of this copy. */
    scanner_end_recording(session->engine, procfs_list_all);
    /* The copy of the store counts files that the original's threads had open. */
    if (session->output.store)
        TRY(destination_open(session, session->config->output, NULL, &session->output.store));
    session_forget_standby(session);
    /* The copy has only the recorder's own registry attached, and an adopted process's. */
    for (size_t index = session->engine->registries.count; index-- > 1;) {
        if (!session->engine->registries.items[index].adopted)
            VECTOR_REMOVE(&session->engine->registries, index);
    }
    VECTOR_FOR_EACH(trace, &session->traces)
        trace_take_over(*trace);
    FOR_EACH_BUFFER(buffer, session)
        drain_take_over(&buffer->drain);
    /* The metadata may end in part of a declaration. Its replacement must have every event. */
    FOR_EACH_BUFFER(buffer, session)
        session_note(session, buffer_start(session, buffer));
    source_channels_take_over(session);
    return NULL;
}
