#include "session/engine/adoption.h"

#include "session/engine/chunk.h"
#include "session/engine/collect.h"
#include "session/engine/event_queue.h"
#include "session/engine/output.h"
#include "session/engine/publish.h"
#include "session/engine/ring_file.h"
#include "session/engine/source_channel.h"
#include "session/engine/timer.h"
#include "session/map/keeper.h"
#include "sources/source.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>

static bool has_other_releases_files(const struct session *session, size_t index)
{
    return session->config->shm_path &&
           session->state.channels.items[index].file_layout != RING_FILE_LAYOUT;
}

/* New files are about to take their names. */
static struct error *set_ring_files_aside(const char *folder)
{
    AUTO_FREE char *aside = format_string("%s.kept", folder);

    if (FILE_CALL("move", folder, rename(folder, aside)) != 0)
        return error_system(errno, "Cannot move %s to %s", folder, aside);
    return error_remedy(error_new("The buffers that another release left are now in %s", aside),
                        "`sillage crash` recovers their events.");
}

static void reopen_ring_files(struct session *session)
{
    AUTO_FREE char *folder = ring_folder(session);

    if (session->channels.count && has_other_releases_files(session, 0)) {
        session_note(session, set_ring_files_aside(folder));
        return;
    }
    for (size_t index = 0; index < session->channels.count; index++)
        session_note(session, channel_adopt_file(session, index, folder, O_RDWR));
}

/* Buffers that are gone took the places of their streams with them. */
static void replace_missing_buffers(struct session *session)
{
    for (size_t index = 0; index < session->channels.count; index++) {
        const struct channel_config *config = &session->config->channels.items[index];
        AUTO_FREE char *archive = NULL;

        if (config->per_process || channel_own_buffer(session, index))
            continue;
        if (!has_other_releases_files(session, index))
            session_note(
                session,
                error_remedy(error_new("The buffers of channel %s were removed while no "
                                       "daemon ran, with the events in them",
                                       config->name),
                             "Exclude Sillage's segments from `ipcrm` and from RemoveIPC in "
                             "logind.conf."));
        if (session->output.store)
            session_note(session, chunk_archive(session, &archive));
        channel_remove_buffers(&session->channels.items[index]);
        session_note(session, channel_open(session, index));
        session_note(session, session_save(session));
    }
}

/* Until a session has taken its sources back, they look as if nobody wanted them. */
static void count_adoption(struct engine *engine)
{
    if (--engine->adoptions_left)
        return;
    FOR_EACH_DOMAIN(domain)
        if (domain_source(domain))
            domain_source(domain)->remove_abandoned(engine->policy.state_directory);
}

static void adopt(struct session_job *job, struct session *session)
{
    struct session_state *state = &session->state;

    free(job);
    session_note(session, session_open_output(session));
    session->is_being_adopted = false;
    session_note(session, chunk_retire(session));
    if (session->config->shm_path && state->has_buffers)
        reopen_ring_files(session);
    session_tend_buffers(session);
    if (state->has_buffers)
        replace_missing_buffers(session);
    session_note(session, source_channels_follow(session));
    if (state->has_buffers && !state->is_active && !session_keeps_buffers(session))
        session_finish_buffers(session);
    /* The first rules took it on trust that the buffers and the store were still there. */
    if (state->is_active && session->problems.count)
        session_note(session, engine_publish(session->engine));
    session_set_schedule(session);
    count_adoption(session->engine);
}

static struct error *load_sessions(struct engine *engine)
{
    AUTO_FREE char *folder = format_string("%s/sessions", engine->policy.state_directory);
    struct dirent **entries;

    TRY(make_folders(folder, 0700));

    const int count = scandir(folder, &entries, NULL, alphasort);
    if (count < 0)
        return error_system(errno, "Cannot read %s", folder);
    for (int index = 0; index < count; index++) {
        AUTO_FREE struct dirent *entry = entries[index];
        AUTO_FREE char *path = format_string("%s/%s", folder, entry->d_name);
        const uint64_t number = strtoull(entry->d_name, NULL, 10);
        struct session *session;

        if (fnmatch("*.json", entry->d_name, 0) != 0)
            continue;
        if (number >= engine->sessions_made)
            engine->sessions_made = number + 1;

        struct error *error = session_load(engine, path, false, &session);
        if (session && session->state.queue_note)
            session->kind = queue_kind;
        else if (session && session->state.counts_for)
            session->kind = keeper_kind;
        if (session)
            engine_add_session(engine, session);
        else if (!error)
            unlink(path);
        error_warn(error);
    }
    free(entries);
    return NULL;
}

struct error *engine_adopt_sessions(struct engine *engine)
{
    TRY(load_sessions(engine));
    scanner_resume(engine);
    engine->adoptions_left = engine->sessions.count + 1;
    engine_find_buffers(engine);
    VECTOR_FOR_EACH(session, &engine->sessions) {
        (*session)->is_being_adopted = true;
        (*session)->state.was_orphaned |= (*session)->state.is_active;
        chunk_point_output(*session);
    }
    VECTOR_FOR_EACH(session, &engine->sessions) {
        struct session_job *job = NEW(struct session_job);

        job->run = adopt;
        session_submit(*session, job);
    }
    /* A stopped queue is one that the killed daemon was closing. */
    for (size_t index = engine->sessions.count; index-- > engine_session_count(engine);) {
        if (!session_is_active(engine->sessions.items[index]))
            session_destroy(engine->sessions.items[index]);
    }
    count_adoption(engine);
    TRY(engine_publish(engine));
    VECTOR_FOR_EACH(ipc, &engine->namespaces)
        remove_stale_rules(engine, *ipc);
    deliver_leftover_spools(engine);
    engine_set_timer(engine);
    return NULL;
}
