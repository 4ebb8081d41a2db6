#include "session/engine/state.h"

#include "config/shape.h"
#include "session/engine/engine.h"
#include "session/engine/ring_file.h"
#include "session/engine/traces.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#define NUMBER(type, name) MEMBER(struct type, name, &uint64_shape)
#define FLAG(type, name) MEMBER(struct type, name, &bool_shape)

static const struct shape place_shape =
    STRUCT_SHAPE(struct stream_place, NUMBER(stream_place, epoch), NUMBER(stream_place, file_index),
                 NUMBER(stream_place, file_size), NUMBER(stream_place, sequence),
                 NUMBER(stream_place, discarded), NUMBER(stream_place, discarded_stored),
                 NUMBER(stream_place, file_is_closed), NUMBER(stream_place, plain_size));

static const struct shape totals_shape = STRUCT_SHAPE(
    struct stream_totals, NUMBER(stream_totals, recorded), NUMBER(stream_totals, refused),
    NUMBER(stream_totals, dropped), NUMBER(stream_totals, overwritten),
    NUMBER(stream_totals, overwritten_blocks), NUMBER(stream_totals, bytes));

static const struct shape event_shape =
    STRUCT_SHAPE(struct saved_event, MEMBER(struct saved_event, id, &uint32_shape),
                 MEMBER(struct saved_event, flat, &string_shape));

static const struct shape history_shape =
    STRUCT_SHAPE(struct history, MEMBER(struct history, user, &uint32_shape),
                 MEMBER(struct history, places, VECTOR_OF(&place_shape)),
                 MEMBER(struct history, events, VECTOR_OF(&event_shape)));

static const struct shape channel_state_shape = STRUCT_SHAPE(
    struct channel_state, NUMBER(channel_state, serial), NUMBER(channel_state, file_layout),
    FLAG(channel_state, has_begun), MEMBER(struct channel_state, common_contexts, &uint32_shape),
    MEMBER(struct channel_state, totals, &totals_shape),
    MEMBER(struct channel_state, histories, VECTOR_OF(&history_shape)));

static const struct shape clock_shape = STRUCT_SHAPE(
    struct ctf_clock, NUMBER(ctf_clock, frequency), MEMBER(struct ctf_clock, name, &string_shape),
    MEMBER(struct ctf_clock, description, &string_shape),
    MEMBER(struct ctf_clock, uuid, &string_shape));

static const struct shape state_shape = STRUCT_SHAPE(
    struct session_state, NUMBER(session_state, number), NUMBER(session_state, seed),
    MEMBER(struct session_state, clock_offset, &int64_shape), FLAG(session_state, was_started),
    FLAG(session_state, is_active), FLAG(session_state, has_buffers),
    FLAG(session_state, was_orphaned), NUMBER(session_state, start_time),
    NUMBER(session_state, state_dump), NUMBER(session_state, snapshots_taken),
    MEMBER(struct session_state, channels, VECTOR_OF(&channel_state_shape)),
    NUMBER(session_state, epoch), NUMBER(session_state, cleared), NUMBER(session_state, chunk_id),
    MEMBER(struct session_state, chunk_date, &string_shape), FLAG(session_state, chunk_is_used),
    MEMBER(struct session_state, subfolder, &string_shape),
    MEMBER(struct session_state, retiring, &string_shape),
    MEMBER(struct session_state, archive, &string_shape),
    {"tap_note", offsetof(struct session_state, queue_note), &string_shape} /* as released */,
    FLAG(session_state, wants_arrivals), NUMBER(session_state, counts_for),
    FLAG(session_state, was_cleared_since_stop), MEMBER(struct session_state, clock, &clock_shape));

void session_state_clear(struct session_state *state)
{
    shape_clear(&state_shape, state);
}

void channel_state_clear(struct channel_state *state)
{
    shape_clear(&channel_state_shape, state);
}

static char *state_path(const struct session *session)
{
    return format_string("%s/sessions/%020" PRIu64 ".json", session->engine->policy.state_directory,
                         session->state.number);
}

/* Only a kill need be survived, not a power cut: the buffers would be gone then anyway. */
static struct error *replace_file(const char *path, struct json_object *json)
{
    AUTO_FREE char *draft = format_string("%s.new", path);
    AUTO_CLOSE int file = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0600);

    if (file >= 0 && json_object_to_fd(file, json, JSON_C_TO_STRING_PLAIN) == 0 &&
        rename(draft, path) == 0)
        return NULL;

    struct error *error = error_system(errno, "Cannot save the session's state in %s", path);
    unlink(draft);
    return error;
}

struct error *session_save(const struct session *session)
{
    if (!session->engine->policy.state_directory)
        return NULL;

    AUTO_JSON struct json_object *json = json_object_new_object();
    json_object_object_add(json, "version", json_object_new_int(SESSION_STATE_VERSION));
    json_object_object_add(json, "boot", json_object_new_string(boot_id().text));
    json_object_object_add(json, "cpus", json_object_new_int64(session->engine->cpu_count));
    json_object_object_add(json, "config", session_config_to_json(session->config));
    json_object_object_add(json, "state", shape_to_json(&state_shape, &session->state));

    if (session->config->shm_path && session->state.has_buffers) {
        AUTO_FREE char *folder = ring_folder(session);
        AUTO_FREE char *copy = format_string("%s/" SALVAGE_FILE, folder);

        TRY(FILE_CALL("write", copy, make_folders(folder, 0700) ?: replace_file(copy, json)));
    }

    AUTO_FREE char *path = state_path(session);
    return replace_file(path, json);
}

void session_forget(const struct session *session)
{
    if (session->engine->policy.state_directory) {
        AUTO_FREE char *path = state_path(session);

        unlink(path);
    }
}

static struct error *decode(struct engine *engine, struct json_object *json,
                            struct session **session)
{
    AUTO(session_config_free) struct session_config *config = NULL;
    struct session_state state = {0};

    if (json_object_get_int(json_object_object_get(json, "version")) != SESSION_STATE_VERSION)
        return error_new("It is damaged, or from a later release");
    TRY(session_config_from_json(json_object_object_get(json, "config"), &config));
    TRY(session_config_check(config));

    struct error *error =
        shape_from_json(&state_shape, json_object_object_get(json, "state"), &state);
    if (!error && (state.channels.count != config->channels.count || !state.epoch))
        error = error_new("Its state does not fit its configuration");
    for (size_t index = 0; !error && index < state.channels.count; index++) {
        if (state.channels.items[index].common_contexts >
            config->channels.items[index].contexts.count)
            error = error_new("Its state does not fit its contexts");
    }
    if (error) {
        session_state_clear(&state);
        return error;
    }
    *session = session_new(engine, TAKE(config));
    session_state_clear(&(*session)->state);
    (*session)->state = state;
    histories_restore(*session);
    return NULL;
}

struct error *session_load(struct engine *engine, const char *path, bool any_boot,
                           struct session **session)
{
    AUTO_JSON struct json_object *json = json_object_from_file(path);
    const char *boot = json_object_get_string(json_object_object_get(json, "boot"));
    const int cpus = json_object_get_int(json_object_object_get(json, "cpus"));

    *session = NULL;
    if (boot && !any_boot && strcmp(boot, boot_id().text) != 0)
        return NULL;
    if (any_boot && cpus > 0 && cpus <= UINT16_MAX)
        engine->cpu_count = cpus;
    return error_prefix(decode(engine, json, session), "Cannot read %s", path);
}

bool save_container_use(const struct engine *engine, bool is_in_use)
{
    if (!engine->policy.state_directory)
        return false;

    AUTO_FREE char *mark = format_string("%s/containers", engine->policy.state_directory);
    return (is_in_use ? mknod(mark, S_IFREG | 0600, 0) : unlink(mark)) == 0;
}
