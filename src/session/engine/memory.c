#include "session/engine/memory.h"

#include "base/list.h"
#include "config/refusal.h"
#include "session/engine/collect.h"
#include "session/engine/trace_clock.h"
#include "shared/ring/clock.h"
#include "shared/ring/pages.h"

#include <sys/param.h>

enum {
    LEAST_RECLAIM_PERIOD_US = 100000,
};

static void measure_buffer(const struct channel_buffer *buffer, struct buffer_memory *memory)
{
    const struct ring_map *map = &buffer->drain.group.map;

    for (uint32_t index = 0; index < ring_count(&map->geometry); index++) {
        const bool is_lane = index >= map->geometry.cpu_count;
        /* Only a program in real-time mode touches a spare lane before it writes there. */
        const bool is_untouched = is_lane && index &&
                                  !LOAD(&map->set->rings[index].head, RELAXED) &&
                                  !LOAD(&map->set->must_poll, RELAXED);
        const uint64_t bytes = is_untouched ? 0 : ring_resident(map, index);

        if (bytes || !is_lane || !index)
            *VECTOR_ADD(&memory->rings) = (struct ring_memory){is_lane ? -1 : (int)index, bytes};
        memory->bytes += bytes;
    }
}

void session_measure_memory(const struct session *session, buffer_memories *memory)
{
    FOR_EACH_BUFFER(buffer, session) {
        const uint32_t index = buffer->drain.group.stream_id;
        const struct channel_config *config = &session->config->channels.items[index];
        struct buffer_memory measured = {index, config->per_process,
                                         .owner = config->per_process ? (uint32_t)buffer->creator
                                                                      : buffer->user};

        if (!domain_is_in_programs(config->domain))
            continue;
        measure_buffer(buffer, &measured);
        *VECTOR_ADD(memory) = measured;
    }
}

static struct drain_reclaimed reclaim_channel(struct session *session, size_t index,
                                              uint64_t age_us)
{
    const uint64_t now = session_now(session), age = session_ticks(session, age_us);
    const uint64_t before = !age_us ? UINT64_MAX : age < now ? now - age : 0;
    struct drain_reclaimed reclaimed = {0};

    VECTOR_FOR_EACH(buffer, &session->channels.items[index].buffers) {
        struct drain *drain = &(*buffer)->drain;

        if ((*buffer)->is_finished || !before)
            continue;
        UNLOCKED(drain_pause(drain));
        UNLOCKED(drain_reclaim(drain, before, &reclaimed));
        drain_resume(drain);
    }
    return reclaimed;
}

static bool is_reclaimable(const struct session_config *config, const char *name)
{
    VECTOR_FOR_EACH(channel, &config->channels)
        if (domain_is_in_programs(channel->domain) && strcmp(channel->name, name) == 0)
            return true;
    return false;
}

struct error *session_reclaim(struct session *session, const string_vector *names, uint64_t age_us,
                              reclaimed_channels *reclaimed)
{
    const struct session_config *config = session->config;

    TRY(config_require_reclaimable(config));
    VECTOR_FOR_EACH(name, names)
        if (!is_reclaimable(config, *name))
            return error_remedy(REFUSE(REFUSED_NO_CHANNEL, "Channel %.*s not found in session %s",
                                       CONFIG_MAX_FILE_NAME, *name, config->name),
                                "`sillage list %s` shows its channels.", config->name);
    if (session->state.has_buffers)
        session_collect_buffers(session);
    VECTOR_FOR_EACH(channel, &config->channels) {
        if (!domain_is_in_programs(channel->domain) ||
            (names->count && !strings_contain(names, channel->name)))
            continue;

        const struct drain_reclaimed done =
            reclaim_channel(session, channel - config->channels.items, age_us);

        *VECTOR_ADD(reclaimed) =
            (struct reclaimed_channel){copy_string(channel->name), done.bytes, done.dropped_events};
    }
    return NULL;
}

void session_reclaim_by_age(struct session *session)
{
    VECTOR_FOR_EACH(channel, &session->config->channels)
        if (channel->reclaim == RECLAIM_OLDER_THAN)
            reclaim_channel(session, channel - session->config->channels.items,
                            channel->reclaim_age_us);
}

/* A flight recorder that is stopped keeps what it has, for the snapshot that may follow. */
uint64_t session_next_reclaim(const struct session *session)
{
    uint64_t least_age_us = UINT64_MAX;

    VECTOR_FOR_EACH(channel, &session->config->channels)
        if (channel->reclaim == RECLAIM_OLDER_THAN)
            least_age_us = MIN(least_age_us, channel->reclaim_age_us);
    if (!session->state.is_active || least_age_us == UINT64_MAX)
        return 0;
    return monotonic_now() + 1000 * MAX(least_age_us / 2, LEAST_RECLAIM_PERIOD_US);
}
