#include "session/engine/source_channel.h"

#include "config/refusal.h"
#include "session/engine/engine.h"
#include "shared/ring/clock.h"
#include "shared/ring/feed.h"
#include "shared/ring/futex.h"
#include "sources/source.h"

#include <inttypes.h>

enum {
    /* While the source waits for the drain, a buffer of its own takes the events. */
    PATIENCE_NS = 1000000000,
    RETRY_US = 200,
    /* A sleep that took longer was suspended, as by Ctrl-Z, and the drain with it. */
    LONGEST_SLEEP_NS = 100000000,
};

_Static_assert(SINK_HEADROOM >= RECORD_EXTENDED_HEADER, "the ring puts a header there");

struct source_feed {
    const struct event_source_ops *ops;
    void *source;
    struct ring_map map;
    struct event_catalog *catalog;
    size_t context_count;
    bool is_drained, is_urgent;
    bool is_stalled; /* the last wait was in vain, so none is tried until there is room again */
    bool has_ended, has_remover;
    pthread_t remover;
};

static struct error *declare(void *data, const struct sillage_description *event, uint32_t *id)
{
    struct source_feed *feed = data;

    *id = catalog_add(feed->catalog, event, feed->context_count, NULL, NULL);
    if (*id == CATALOG_FULL)
        return error_remedy(error_new("The channel has no room to describe `%s`", event->name),
                            "Spread the rules over several channels.");
    return NULL;
}

static bool emit(void *data, unsigned cpu, uint32_t id, uint64_t time, char *payload, size_t size)
{
    struct source_feed *feed = data;

    for (uint64_t waited = 0; !ring_feed(&feed->map, cpu, id, time, payload, size);) {
        if (!feed->is_drained || feed->is_stalled || waited > PATIENCE_NS) {
            feed->is_stalled = true;
            ring_feed_lost(&feed->map, cpu, 1);
            return false;
        }

        const uint64_t before = monotonic_now();
        futex_ring(&feed->map.set->bell);
        UNLOCKED(usleep(RETRY_US));

        const uint64_t slept = monotonic_now() - before;
        waited += slept < LONGEST_SLEEP_NS ? slept : LONGEST_SLEEP_NS;
    }
    feed->is_stalled = false;
    if (feed->is_urgent)
        ring_wake_listener(&feed->map);
    return true;
}

static void lose(void *data, unsigned cpu, uint64_t count)
{
    ring_feed_lost(&((struct source_feed *)data)->map, cpu, count);
}

static uint64_t tally(void *data, unsigned cpu)
{
    const struct ring *ring = &((struct source_feed *)data)->map.set->rings[cpu];

    return LOAD(&ring->head, RELAXED) + LOAD(&ring->lost, RELAXED);
}

static bool is_feeding(const struct channel *channel)
{
    return channel->feed && !channel->feed->has_ended;
}

#define FOR_EACH_FEEDING(channel, session)         \
    VECTOR_FOR_EACH(channel, &(session)->channels) \
        if (is_feeding(channel))

void source_channel_free(struct channel *channel)
{
    AUTO_FREE struct source_feed *feed = TAKE(channel->feed);

    if (feed && feed->has_remover)
        UNLOCKED(pthread_join(feed->remover, NULL));
    else if (feed)
        UNLOCKED(feed->ops->close(feed->source));
}

static struct error *begin_feeding(struct session *session, size_t index,
                                   struct channel_buffer *buffer)
{
    const struct channel_config *config = &session->config->channels.items[index];
    struct channel *channel = &session->channels.items[index];
    AUTO_FREE struct source_feed *feed = NEW(struct source_feed);
    AUTO_FREE char *state_name =
        format_string("sessions/%020" PRIu64 "-%zu.%s", session->state.number, index,
                      domain_names[config->domain]);
    const struct event_source_options options = {
        .channel = config,
        .trackers = session->config->trackers[config->domain],
        .sink = {feed, declare, emit, lose, tally},
        .stacks = buffer->drain.stacks.table,
        .cpu_count = session->engine->cpu_count,
        .is_urgent = session->kind.channel_flags & CHANNEL_IS_URGENT,
        .run_directory = session->engine->policy.state_directory,
        .state_name = state_name,
    };

    source_channel_free(channel);
    feed->ops = domain_source(config->domain);
    if (!options.run_directory)
        feed->ops->remove_abandoned(NULL);
    feed->map = buffer->drain.group.map;
    feed->catalog = &buffer->memory->catalog;
    feed->context_count = config->contexts.count;
    feed->is_drained = session->output.store;
    feed->is_urgent = options.is_urgent;
    TRY(feed->ops->open(&options, &feed->source));
    channel->feed = TAKE(feed);
    return NULL;
}

static struct error *follow(struct session *session, size_t index)
{
    const struct channel_config *config = &session->config->channels.items[index];
    const struct channel *channel = &session->channels.items[index];
    struct channel_buffer *buffer = channel_own_buffer(session, index);

    if (!is_feeding(channel))
        return buffer ? begin_feeding(session, index, buffer) : NULL;
    if (config->contexts.count != channel->feed->context_count)
        return error_remedy(error_code(error_new("The %s channel %s cannot gain a context "
                                                 "while it records",
                                                 domain_names[config->domain], config->name),
                                       REFUSED_CONTEXT),
                            "Stop the session first.");
    /* A source that is about to give up on a stuck drain does so here, without the lock. */
    UNLOCKED(channel->feed->ops->flush(channel->feed->source));
    return channel->feed->ops->apply(channel->feed->source, config,
                                     session->config->trackers[config->domain]);
}

struct error *source_channels_follow(struct session *session)
{
    for (size_t index = 0; session->state.is_active && index < session->channels.count; index++) {
        if (domain_source(session->config->channels.items[index].domain))
            TRY(follow(session, index));
    }
    return NULL;
}

void source_channels_flush(struct session *session)
{
    FOR_EACH_FEEDING(channel, session)
        UNLOCKED(channel->feed->ops->flush(channel->feed->source));
}

void source_channels_dump_state(struct session *session)
{
    FOR_EACH_FEEDING(channel, session)
        UNLOCKED(channel->feed->ops->dump_state(channel->feed->source));
}

void source_channels_lock(struct session *session)
{
    FOR_EACH_FEEDING(channel, session)
        channel->feed->ops->lock(channel->feed->source);
}

void source_channels_unlock(struct session *session)
{
    FOR_EACH_FEEDING(channel, session)
        channel->feed->ops->unlock(channel->feed->source);
}

void source_channels_take_over(struct session *session)
{
    FOR_EACH_FEEDING(channel, session)
        channel->feed->ops->take_over(channel->feed->source);
}

static void *remove_source(void *data)
{
    const struct source_feed *feed = data;

    feed->ops->close(feed->source);
    return NULL;
}

/* The kernel waits for every CPU as it takes each probe away, which may add up to seconds. */
void source_channel_end(struct channel *channel)
{
    struct source_feed *feed = channel->feed;

    if (!is_feeding(channel))
        return;
    UNLOCKED(feed->ops->stop(feed->source));
    feed->has_ended = true;
    /* The kernel keeps an instance that a standby has open, so source_channel_free() removes it. */
    if (channel->buffers.items[0]->has_standby)
        return;
    feed->has_remover = start_quiet_thread(&feed->remover, remove_source, feed) == 0;
    if (!feed->has_remover)
        source_channel_free(channel);
}

/* All stop first, so that none records the removal of another. */
void source_channels_end(struct session *session)
{
    FOR_EACH_FEEDING(channel, session)
        UNLOCKED(channel->feed->ops->stop(channel->feed->source));
    VECTOR_FOR_EACH(channel, &session->channels)
        source_channel_end(channel);
}
