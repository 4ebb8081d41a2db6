#include "stream/live/viewer.h"

#include "stream/live/abi.h"
#include "stream/live/backlog.h"

#include <endian.h>
#include <stdio.h>
#include <sys/param.h>

/*
 * babeltrace2 sleeps for 100 ms when it is told "nothing yet", so the relay holds its request
 * instead. But it takes two such replies to push the events that it has decoded through its graph.
 */
enum {
    EMPTY_REPLIES_BEFORE_HOLDING = 2,
    /* babeltrace 1 never reads a stream that came after its trace, but waits for the session. */
    LISTINGS_BEFORE_GIVING_UP = 10,
};

union viewer_arguments {
    uint64_t id;
    struct live_connect connect;
    struct live_attach attach;
    struct live_packet_request packet;
};

struct viewer {
    struct broadcasts *broadcasts;
    VECTOR(struct subscription *) subscriptions;
    bool greeted, held;
    bool knows_formats;
    unsigned fruitless_listings; /* of new streams, with no other request between them */
    unsigned empty_replies;      /* since the last index that said something */
    struct {
        struct live_request header;
        union viewer_arguments arguments;
    } request;
    size_t filled;
};

static void put_number(struct buffer *reply, uint32_t number)
{
    number = htobe32(number);
    buffer_append(reply, &number, sizeof number);
}

static void put_no_streams(struct buffer *reply, uint32_t status)
{
    put_number(reply, status);
    put_number(reply, 0);
}

static struct subscription **find_subscription(struct viewer *viewer, uint64_t session_id)
{
    VECTOR_FOR_EACH(subscription, &viewer->subscriptions)
        if (subscription_broadcast(*subscription)->id == session_id)
            return subscription;
    return NULL;
}

static void greet(struct viewer *viewer, const union viewer_arguments *arguments,
                  struct buffer *reply)
{
    struct live_connect answer = {
        .viewer_id = htobe64(++viewer->broadcasts->last_id),
        .major = htobe32(LIVE_MAJOR),
        .minor = htobe32(MIN(be32toh(arguments->connect.minor), LIVE_MINOR)),
        .type = arguments->connect.type,
    };

    viewer->knows_formats = be32toh(arguments->connect.minor) >= LIVE_MINOR_WITH_FORMATS;
    viewer->greeted = be32toh(arguments->connect.major) == LIVE_MAJOR;
    buffer_append(reply, &answer, sizeof answer);
}

/* A viewer from before CTF 2 would take its metadata for damaged. */
static bool can_read(const struct viewer *viewer, const struct broadcast *broadcast)
{
    return viewer->knows_formats || !broadcast->is_ctf_2;
}

static void put_names(const struct viewer *viewer, const struct broadcast *broadcast,
                      struct buffer *reply)
{
    struct live_fixed_names names = {0};

    snprintf(names.host, sizeof names.host, "%s", broadcast->host);
    snprintf(names.name, sizeof names.name, "%s", broadcast->session);
    if (!viewer->knows_formats) {
        buffer_append(reply, &names, sizeof names);
        return;
    }

    const struct live_session_format format = {
        htobe32(strlen(names.host)), htobe32(strlen(names.name)), htobe32(broadcast->is_ctf_2)};
    buffer_append(reply, &format, sizeof format);
    buffer_printf(reply, "%s%s", names.host, names.name);
}

static void list_sessions(struct viewer *viewer, const union viewer_arguments *arguments,
                          struct buffer *reply)
{
    uint32_t count = 0;

    (void)arguments;
    VECTOR_FOR_EACH(item, &viewer->broadcasts->list)
        count += !(*item)->ended && can_read(viewer, *item);
    put_number(reply, count);
    VECTOR_FOR_EACH(item, &viewer->broadcasts->list) {
        const struct broadcast *broadcast = *item;
        struct live_session entry = {
            .id = htobe64(broadcast->id),
            .timer_us = htobe32(MIN(broadcast->timer_us, UINT32_MAX)),
            .viewers = htobe32(broadcast->subscriptions.count),
            .streams = htobe32(broadcast->streams.count),
        };

        if (!broadcast->ended && can_read(viewer, broadcast)) {
            buffer_append(reply, &entry, sizeof entry);
            put_names(viewer, broadcast, reply);
        }
    }
}

static uint32_t try_attach(struct viewer *viewer, uint64_t session_id, uint32_t seek)
{
    if (find_subscription(viewer, session_id))
        return LIVE_ATTACH_ALREADY;
    if (seek != LIVE_SEEK_LAST && seek != LIVE_SEEK_BEGINNING)
        return LIVE_ATTACH_BAD_SEEK;
    VECTOR_FOR_EACH(broadcast, &viewer->broadcasts->list) {
        if ((*broadcast)->id == session_id && can_read(viewer, *broadcast)) {
            *VECTOR_ADD(&viewer->subscriptions) = broadcast_attach(*broadcast);
            return LIVE_OK;
        }
    }
    return LIVE_ATTACH_UNKNOWN;
}

static void attach(struct viewer *viewer, const union viewer_arguments *arguments,
                   struct buffer *reply)
{
    const uint64_t session_id = be64toh(arguments->attach.session_id);
    const uint32_t seek = be32toh(arguments->attach.seek);
    const uint32_t status = try_attach(viewer, session_id, seek);

    if (status != LIVE_OK) {
        put_no_streams(reply, status);
        return;
    }

    struct subscription *subscription = *find_subscription(viewer, session_id);

    subscription_add_backlog(subscription, seek == LIVE_SEEK_BEGINNING);
    subscription_welcome(subscription, reply);
}

static void detach(struct viewer *viewer, const union viewer_arguments *arguments,
                   struct buffer *reply)
{
    struct subscription **subscription = find_subscription(viewer, be64toh(arguments->id));

    put_number(reply, subscription ? LIVE_OK : LIVE_DETACH_UNKNOWN);
    if (subscription) {
        broadcast_detach(subscription_broadcast(*subscription), *subscription);
        VECTOR_REMOVE(&viewer->subscriptions, subscription - viewer->subscriptions.items);
    }
}

static void create_session(struct viewer *viewer, const union viewer_arguments *arguments,
                           struct buffer *reply)
{
    (void)viewer, (void)arguments;
    put_number(reply, LIVE_OK);
}

static void get_new_streams(struct viewer *viewer, const union viewer_arguments *arguments,
                            struct buffer *reply)
{
    struct subscription **subscription = find_subscription(viewer, be64toh(arguments->id));

    if (subscription)
        subscription_list_new_streams(*subscription,
                                      viewer->subscriptions.count == 1 &&
                                          viewer->fruitless_listings > LISTINGS_BEFORE_GIVING_UP,
                                      reply);
    else
        put_no_streams(reply, LIVE_STREAMS_FAILED);
}

static void get_next_index(struct viewer *viewer, const union viewer_arguments *arguments,
                           struct buffer *reply)
{
    struct live_index unknown = {.status = htobe32(LIVE_INDEX_FAILED)};

    VECTOR_FOR_EACH(subscription, &viewer->subscriptions)
        if (subscription_next_index(*subscription, be64toh(arguments->id), reply))
            return;
    buffer_append(reply, &unknown, sizeof unknown);
}

static void get_packet(struct viewer *viewer, const union viewer_arguments *arguments,
                       struct buffer *reply)
{
    const struct live_packet_request *request = &arguments->packet;
    struct live_packet_reply unknown = {.status = htobe32(LIVE_PACKET_FAILED)};

    VECTOR_FOR_EACH(subscription, &viewer->subscriptions)
        if (subscription_read_packet(*subscription, be64toh(request->stream_id),
                                     be64toh(request->offset), be32toh(request->size), reply))
            return;
    buffer_append(reply, &unknown, sizeof unknown);
}

static void get_metadata(struct viewer *viewer, const union viewer_arguments *arguments,
                         struct buffer *reply)
{
    struct live_metadata_reply unknown = {.status = htobe32(LIVE_METADATA_FAILED)};

    VECTOR_FOR_EACH(subscription, &viewer->subscriptions)
        if (subscription_read_metadata(*subscription, be64toh(arguments->id), reply))
            return;
    buffer_append(reply, &unknown, sizeof unknown);
}

/* Some viewers leave a request's own size at zero, so this table alone says how long it is. */
static const struct viewer_handler {
    size_t size;
    void (*run)(struct viewer *viewer, const union viewer_arguments *arguments,
                struct buffer *reply);
} handlers[] = {
    [LIVE_CONNECT] = {sizeof(struct live_connect), greet},
    [LIVE_LIST_SESSIONS] = {0, list_sessions},
    [LIVE_ATTACH_SESSION] = {sizeof(struct live_attach), attach},
    [LIVE_GET_NEXT_INDEX] = {sizeof(uint64_t), get_next_index},
    [LIVE_GET_PACKET] = {sizeof(struct live_packet_request), get_packet},
    [LIVE_GET_METADATA] = {sizeof(uint64_t), get_metadata},
    [LIVE_GET_NEW_STREAMS] = {sizeof(uint64_t), get_new_streams},
    [LIVE_CREATE_SESSION] = {0, create_session},
    [LIVE_DETACH_SESSION] = {sizeof(uint64_t), detach},
};

struct viewer *viewer_new(struct broadcasts *broadcasts)
{
    struct viewer *viewer = NEW(struct viewer);

    viewer->broadcasts = broadcasts;
    viewer->empty_replies = EMPTY_REPLIES_BEFORE_HOLDING;
    return viewer;
}

void viewer_free(struct viewer *viewer)
{
    VECTOR_FOR_EACH(subscription, &viewer->subscriptions)
        broadcast_detach(subscription_broadcast(*subscription), *subscription);
    VECTOR_FREE(&viewer->subscriptions);
    free(viewer);
}

bool viewer_has_greeted(const struct viewer *viewer)
{
    return viewer->greeted;
}

size_t viewer_bytes_wanted(const struct viewer *viewer)
{
    size_t size = sizeof viewer->request.header;

    if (viewer->filled >= size)
        size += handlers[be32toh(viewer->request.header.command)].size;
    return size - viewer->filled;
}

bool viewer_is_held(const struct viewer *viewer)
{
    return viewer->held;
}

void viewer_answer(struct viewer *viewer, bool now, struct buffer *reply)
{
    uint32_t command = be32toh(viewer->request.header.command);
    uint64_t id = be64toh(viewer->request.arguments.id);
    /* A viewer of several sessions must not wait for one of them. */
    const struct subscription *subscription =
        viewer->subscriptions.count == 1 ? viewer->subscriptions.items[0] : NULL;
    bool empty = subscription &&
                 (command == LIVE_GET_NEXT_INDEX ? subscription_awaits_index(subscription, id)
                                                 : command == LIVE_GET_NEW_STREAMS &&
                                                       subscription_awaits_streams(subscription));

    viewer->held = empty && !now;
    if (viewer->held)
        return;
    if (empty)
        viewer->empty_replies++;
    else if (command == LIVE_GET_NEXT_INDEX)
        viewer->empty_replies = 0;

    const size_t before = reply->size;

    handlers[command].run(viewer, &viewer->request.arguments, reply);
    if (command == LIVE_GET_NEW_STREAMS && reply->size - before == sizeof(struct live_stream_list))
        viewer->fruitless_listings++;
    else
        viewer->fruitless_listings = 0;
}

struct error *viewer_feed(struct viewer *viewer, const char *bytes, size_t size,
                          struct buffer *reply)
{
    memcpy((char *)&viewer->request + viewer->filled, bytes, size);
    viewer->filled += size;
    if (viewer->filled < sizeof viewer->request.header)
        return NULL;

    uint32_t command = be32toh(viewer->request.header.command);

    if (command >= COUNT_OF(handlers) || !handlers[command].run ||
        (!viewer->greeted && command != LIVE_CONNECT))
        return error_new("The peer does not speak version %d of the lttng-live protocol",
                         LIVE_MAJOR);
    if (!viewer_bytes_wanted(viewer)) {
        viewer->filled = 0;
        viewer_answer(viewer, viewer->empty_replies < EMPTY_REPLIES_BEFORE_HOLDING, reply);
    }
    return NULL;
}
