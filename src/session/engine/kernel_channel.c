#include "session/engine/kernel_channel.h"

#include "config/refusal.h"
#include "session/engine/engine.h"
#include "shared/ring/clock.h"
#include "shared/ring/feed.h"
#include "shared/ring/futex.h"
#include "sources/kernel/kernel.h"

#include <inttypes.h>

enum {
    /* While the source waits for the drain, the kernel's own buffer takes the events. */
    PATIENCE_NS = 1000000000,
    RETRY_US = 200,
    /* A sleep that took longer was suspended, as by Ctrl-Z, and the drain with it. */
    LONGEST_SLEEP_NS = 100000000,
};

_Static_assert(KERNEL_PAYLOAD_HEADROOM >= RECORD_EXTENDED_HEADER, "the ring puts a header there");

struct kernel_feed {
    struct kernel_source *source;
    struct ring_map map;
    struct event_catalog *catalog;
    size_t context_count;
    bool is_drained;
    bool is_stalled; /* the last wait was in vain, so none is tried until there is room again */
    bool has_ended, has_remover;
    pthread_t remover;
};

static struct error *declare(void *owner, const struct sillage_description *event, uint32_t *id)
{
    struct kernel_feed *feed = owner;

    *id = catalog_add(feed->catalog, event, feed->context_count, NULL, NULL);
    if (*id == CATALOG_FULL)
        return error_remedy(error_new("The channel has no room to describe `%s`", event->name),
                            "Spread the rules over several channels.");
    return NULL;
}

static void emit(void *owner, unsigned cpu, uint32_t id, uint64_t time, char *payload, size_t size)
{
    struct kernel_feed *feed = owner;

    for (uint64_t waited = 0; !ring_feed(&feed->map, cpu, id, time, payload, size);) {
        if (!feed->is_drained || feed->is_stalled || waited > PATIENCE_NS) {
            feed->is_stalled = true;
            ring_feed_lost(&feed->map, cpu, 1);
            return;
        }

        const uint64_t before = monotonic_now();
        futex_ring(&feed->map.set->bell);
        UNLOCKED(usleep(RETRY_US));

        const uint64_t slept = monotonic_now() - before;
        waited += slept < LONGEST_SLEEP_NS ? slept : LONGEST_SLEEP_NS;
    }
    feed->is_stalled = false;
}

static void lose(void *owner, unsigned cpu, uint64_t count)
{
    ring_feed_lost(&((struct kernel_feed *)owner)->map, cpu, count);
}

static uint64_t tally(void *owner, unsigned cpu)
{
    const struct ring *ring = &((struct kernel_feed *)owner)->map.set->rings[cpu];

    return LOAD(&ring->head, RELAXED) + LOAD(&ring->lost, RELAXED);
}

static bool is_feeding(const struct channel *channel)
{
    return channel->feed && !channel->feed->has_ended;
}

void kernel_channel_free(struct channel *channel)
{
    AUTO_FREE struct kernel_feed *feed = TAKE(channel->feed);

    if (feed && feed->has_remover)
        UNLOCKED(pthread_join(feed->remover, NULL));
    else if (feed)
        UNLOCKED(kernel_source_close(feed->source));
}

static struct error *begin_feeding(struct session *session, size_t index,
                                   struct channel_buffer *buffer)
{
    const struct channel_config *config = &session->config->channels.items[index];
    struct channel *channel = &session->channels.items[index];
    AUTO_FREE struct kernel_feed *feed = NEW(struct kernel_feed);
    AUTO_FREE char *state_name =
        format_string("sessions/%020" PRIu64 "-%zu.kernel", session->state.number, index);
    const struct kernel_source_options options = {
        .channel = config,
        .trackers = session->config->trackers[DOMAIN_KERNEL],
        .sink = {feed, declare, emit, lose, tally},
        .cpu_count = session->engine->cpu_count,
        .run_directory = session->engine->policy.state_directory,
        .state_name = state_name,
    };

    kernel_channel_free(channel);
    if (!options.run_directory)
        kernel_sweep(NULL);
    feed->map = buffer->drain.group.map;
    feed->catalog = &buffer->memory->catalog;
    feed->context_count = config->contexts.count;
    feed->is_drained = session->output.store;
    TRY(kernel_source_open(&options, &feed->source));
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
        return error_remedy(error_code(error_new("The kernel channel %s cannot gain a context "
                                                 "while it records",
                                                 config->name),
                                       REFUSED_CONTEXT),
                            "Stop the session first.");
    /* A source that is about to give up on a stuck drain does so here, and not with the lock held.
     */
    UNLOCKED(kernel_source_flush(channel->feed->source));
    return kernel_source_apply(channel->feed->source, config,
                               session->config->trackers[DOMAIN_KERNEL]);
}

struct error *kernel_channels_follow(struct session *session)
{
    for (size_t index = 0; session->state.is_active && index < session->channels.count; index++) {
        if (session->config->channels.items[index].domain == DOMAIN_KERNEL)
            TRY(follow(session, index));
    }
    return NULL;
}

void kernel_channels_flush(struct session *session)
{
    VECTOR_FOR_EACH(channel, &session->channels) {
        if (is_feeding(channel))
            UNLOCKED(kernel_source_flush(channel->feed->source));
    }
}

void kernel_channels_dump_state(struct session *session)
{
    VECTOR_FOR_EACH(channel, &session->channels) {
        if (is_feeding(channel))
            UNLOCKED(kernel_source_dump_state(channel->feed->source));
    }
}

static void for_each_source(struct session *session, void (*call)(struct kernel_source *))
{
    VECTOR_FOR_EACH(channel, &session->channels) {
        if (is_feeding(channel))
            call(channel->feed->source);
    }
}

void kernel_channels_lock(struct session *session)
{
    for_each_source(session, kernel_source_lock);
}

void kernel_channels_unlock(struct session *session)
{
    for_each_source(session, kernel_source_unlock);
}

void kernel_channels_take_over(struct session *session)
{
    for_each_source(session, kernel_source_take_over);
}

static void *remove_source(void *source)
{
    kernel_source_close(source);
    return NULL;
}

/* The kernel waits for every CPU as it takes each probe away, which may add up to seconds. */
void kernel_channel_end(struct channel *channel)
{
    struct kernel_feed *feed = channel->feed;

    if (!is_feeding(channel))
        return;
    UNLOCKED(kernel_source_stop(feed->source));
    feed->has_ended = true;
    /* The kernel keeps an instance that a standby has open, so kernel_channel_free() removes it. */
    if (channel->buffers.items[0]->has_standby)
        return;
    feed->has_remover = start_quiet_thread(&feed->remover, remove_source, feed->source) == 0;
    if (!feed->has_remover)
        kernel_channel_free(channel);
}

/* All stop first, so that none records the removal of another. */
void kernel_channels_end(struct session *session)
{
    VECTOR_FOR_EACH(channel, &session->channels) {
        if (is_feeding(channel))
            UNLOCKED(kernel_source_stop(channel->feed->source));
    }
    VECTOR_FOR_EACH(channel, &session->channels)
        kernel_channel_end(channel);
}
