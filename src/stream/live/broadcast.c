#include "stream/live/broadcast.h"

#include "base/hash.h"
#include "stream/live/subscription.h"

#include <sys/param.h>

uint64_t live_stream_key(const struct ctf_packet *header)
{
    return hash_bytes(header, offsetof(struct ctf_packet, timestamp_begin));
}

static uint64_t path_mark(const char *path)
{
    return hash_bytes(path, strlen(path)) | 1;
}

struct broadcast *broadcast_join(struct broadcasts *all, const char *host, const char *session,
                                 const char *folder, uint64_t timer_us)
{
    VECTOR_FOR_EACH(known, &all->list) {
        if (!(*known)->has_sender && !(*known)->ended && strcmp((*known)->folder, folder) == 0) {
            (*known)->has_sender = true;
            return *known;
        }
    }

    struct broadcast *broadcast = NEW(struct broadcast);

    *broadcast = (struct broadcast){
        .all = all,
        .id = ++all->last_id,
        .host = copy_string(host),
        .session = copy_string(session),
        .folder = copy_string(folder),
        .timer_us = timer_us,
        .has_sender = true,
    };
    return *VECTOR_ADD(&all->list) = broadcast;
}

static void free_if_unused(struct broadcast *broadcast)
{
    struct broadcasts *all = broadcast->all;
    size_t index = 0;

    if (broadcast->has_sender || broadcast->subscriptions.count)
        return;
    while (all->list.items[index] != broadcast)
        index++;
    VECTOR_REMOVE(&all->list, index);
    if (!all->list.count) {
        VECTOR_FREE(&all->list);
        expander_free(&all->expander);
    }
    VECTOR_FREE(&broadcast->subscriptions);
    map_free(&broadcast->streams);
    free(broadcast->host);
    free(broadcast->session);
    free(broadcast->folder);
    free(broadcast);
}

void broadcast_leave(struct broadcast *broadcast, bool ended)
{
    free(TAKE(broadcast->busy_path));
    broadcast->has_sender = broadcast->is_opening_streams = false;
    broadcast->ended = ended;
    free_if_unused(broadcast);
}

void broadcast_begin_append(struct broadcast *broadcast, const char *path, uint64_t size)
{
    broadcast->busy_path = copy_string(path);
    broadcast->busy_size = size;
    broadcast->metadata_epoch += !size && strcmp(basename(path), "metadata") == 0;
}

void broadcast_end_append(struct broadcast *broadcast, const uint8_t *start, uint64_t size)
{
    AUTO_FREE char *path = TAKE(broadcast->busy_path);
    struct ctf_packet head;

    if (!stored_packet_head(start, MIN(size, PIECE_MOST_BEFORE_BODY), &head))
        return;
    broadcast->is_opening_streams = !broadcast->busy_size && head.content_size == 8 * sizeof head;
    if (broadcast->streams.count < LIVE_MAX_STREAMS)
        map_set(&broadcast->streams, live_stream_key(&head), path_mark(path));
    VECTOR_FOR_EACH(subscription, &broadcast->subscriptions)
        subscription_add_packet(*subscription, path, broadcast->busy_size, size, &head);
}

void broadcast_truncate(struct broadcast *broadcast, const char *path, uint64_t size)
{
    VECTOR_FOR_EACH(subscription, &broadcast->subscriptions)
        subscription_truncate(*subscription, path, size);
}

void broadcast_move(struct broadcast *broadcast, const char *from, const char *to)
{
    broadcast->metadata_epoch += to != NULL;
    VECTOR_FOR_EACH(subscription, &broadcast->subscriptions)
        subscription_move(*subscription, from, to);
}

static void end_stream(struct broadcast *broadcast, const char *path)
{
    const uint64_t mark = path_mark(path);

    for (size_t at = 0; at < broadcast->streams.capacity; at++) {
        if (broadcast->streams.entries[at].value == mark) {
            map_remove(&broadcast->streams, broadcast->streams.entries[at].key);
            break;
        }
    }
    VECTOR_FOR_EACH(subscription, &broadcast->subscriptions)
        subscription_end_stream(*subscription, path);
}

void broadcast_idle(struct broadcast *broadcast, const char *path, uint64_t time)
{
    broadcast->is_opening_streams = false;
    if (!*path)
        broadcast->horizon = MAX(broadcast->horizon, time);
    else if (time == UINT64_MAX)
        end_stream(broadcast, path);
}

bool broadcast_writes_to(const struct broadcast *broadcast, const char *path,
                         const struct ctf_packet *header)
{
    return map_get(&broadcast->streams, live_stream_key(header)) == path_mark(path);
}

struct subscription *broadcast_attach(struct broadcast *broadcast)
{
    return *VECTOR_ADD(&broadcast->subscriptions) = subscription_new(broadcast);
}

void broadcast_detach(struct broadcast *broadcast, struct subscription *subscription)
{
    size_t index = 0;

    while (broadcast->subscriptions.items[index] != subscription)
        index++;
    VECTOR_REMOVE(&broadcast->subscriptions, index);
    subscription_free(subscription);
    free_if_unused(broadcast);
}
