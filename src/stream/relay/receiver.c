#include "stream/relay/receiver.h"

#include "base/escape.h"
#include "base/starts_with.h"
#include "base/units.h"
#include "ctf/compressed/piece.h"
#include "stream/relay/archive.h"

#include <stdio.h>
#include <sys/param.h>

/* Positions and sizes stay below this, so that no sum of them overflows. */
#define MAX_NUMBER (UINT64_C(1) << 61)

struct receiver {
    struct relay_state *relay;
    char id[RELAY_ID_LENGTH + 1];
    struct archive *archive;     /* NULL before the hello and once it is over */
    struct broadcast *broadcast; /* NULL unless the session is live */
    char *host;
    struct quota_account account;
    bool over;

    struct frame frame;
    uint8_t data_start[PIECE_MOST_BEFORE_BODY]; /* the first bytes of the frame's data */
};

struct receiver *receiver_new(struct relay_state *relay)
{
    struct receiver *receiver = NEW(struct receiver);

    receiver->relay = relay;
    return *VECTOR_ADD(&relay->receivers) = receiver;
}

static void log_session(const struct receiver *receiver, const char *news)
{
    AUTO_BUFFER struct buffer folder = {0};

    if (!receiver->relay->verbose)
        return;
    escape_for_terminal(&folder, receiver->archive->folder, strlen(receiver->archive->folder));
    fprintf(stderr, "%s: %s\n", folder.data, news);
}

static void let_go(struct receiver *receiver, bool ended)
{
    if (receiver->broadcast)
        broadcast_leave(TAKE(receiver->broadcast), ended);
    if (receiver->archive) {
        log_session(receiver, ended ? "ended" : "disconnected");
        if (ended)
            archive_forget(receiver->archive);
        archive_close(TAKE(receiver->archive));
    }
    receiver->over = true;
}

void receiver_free(struct receiver *receiver)
{
    struct relay_state *relay = receiver->relay;
    size_t index = 0;

    let_go(receiver, false);
    while (relay->receivers.items[index] != receiver)
        index++;
    VECTOR_REMOVE(&relay->receivers, index);
    if (!relay->receivers.count)
        VECTOR_FREE(&relay->receivers);
    free(receiver->host);
    free(receiver);
}

uint64_t receiver_position(const struct receiver *receiver)
{
    return receiver->archive ? receiver->archive->position : 0;
}

void receiver_put_ack(const struct receiver *receiver, struct buffer *reply)
{
    const struct archive *archive = receiver->archive;

    frame_put(reply, FRAME_ACK, archive->position, 0,
              archive->has_lost_packets ? ACK_DELETED : NULL, NULL);
}

enum receiver_phase receiver_phase(const struct receiver *receiver)
{
    if (!receiver->archive)
        return receiver->over ? RECEIVER_OVER : RECEIVER_GREETING;
    return receiver->frame.filled ? RECEIVER_INSIDE_FRAME : RECEIVER_BETWEEN_FRAMES;
}

void put_refusal(struct buffer *reply, const struct error *error)
{
    AUTO_FREE char *cause = format_string("%.*s", RELAY_MAX_TEXT / 2, error->cause);

    /* What the system refused, such as space, may come right. What the sender said will not. */
    frame_put(reply, FRAME_REFUSAL, !error->number, 0, cause, error->remedy, NULL);
}

static struct error *unsafe(const char *name)
{
    return error_remedy(error_new("The relay does not take the name \"%.200s\"", name),
                        "Choose a shorter one, without control characters or dots in front.");
}

static struct error *choose_folder(const struct relay_state *relay, const struct frame *hello,
                                   struct buffer *folder)
{
    const char *host = frame_string(hello, HELLO_HOST);
    const char *session = frame_string(hello, HELLO_SESSION);
    const char *date = frame_string(hello, HELLO_DATE);
    const char *directory = frame_string(hello, HELLO_DIRECTORY);
    const char *snapshot = frame_string(hello, HELLO_SNAPSHOT);
    const char *const names[] = {host, session, date};

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!relay_name_is_safe(names[i]))
            return unsafe(names[i]);
    if (relay->by_session)
        buffer_printf(folder, "%s/%s-%s%s%s", session, host, date, *directory ? "/" : "",
                      directory);
    else if (*directory)
        buffer_printf(folder, "%s/%s", host, directory);
    else
        buffer_printf(folder, "%s/%s-%s", host, session, date);
    if (*snapshot)
        buffer_printf(folder, "/%s", snapshot);
    return folder->data[0] != '.' && relay_path_is_safe(folder->data) ? NULL : unsafe(folder->data);
}

static struct error *take_hello(struct receiver *receiver, struct buffer *reply)
{
    const struct frame *hello = &receiver->frame;
    struct relay_state *relay = receiver->relay;
    const char *id = frame_string(hello, HELLO_ID);
    AUTO_BUFFER struct buffer folder = {0};
    uint64_t oldest, timer_us;

    if (hello->header.value < RELAY_VERSION || strlen(id) != RELAY_ID_LENGTH ||
        strspn(id, "0123456789abcdef") != RELAY_ID_LENGTH ||
        !parse_count(frame_string(hello, HELLO_POSITION), &oldest) || oldest > MAX_NUMBER ||
        !parse_count(frame_string(hello, HELLO_LIVE_TIMER), &timer_us))
        return error_new("The hello is malformed");
    TRY(choose_folder(relay, hello, &folder));

    /* The sender may notice a dead link long before the relay does. */
    VECTOR_FOR_EACH(other, &relay->receivers)
        if (strcmp((*other)->id, id) == 0)
            let_go(*other, false);
    /* A folder that was deleted under a running session is still that session's. */
    VECTOR_FOR_EACH(other, &relay->receivers)
        if ((*other)->archive && starts_with((*other)->archive->folder, folder.data))
            error_free(archive_restore((*other)->archive));
    memcpy(receiver->id, id, sizeof receiver->id);
    receiver->host = copy_string(frame_string(hello, HELLO_HOST));
    receiver->account =
        (struct quota_account){&relay->quotas, relay->root, receiver->host, relay->by_session};
    TRY(archive_open(relay->root, id, folder.data, &receiver->archive));
    log_session(receiver, "connected");

    struct archive *archive = receiver->archive;
    AUTO_FREE char *path = format_string("%s/%s", relay->root, archive->folder);
    uint64_t stored = archive->position;

    if (stored < oldest)
        TRY(archive_commit(archive, oldest));
    if (timer_us) {
        receiver->broadcast = broadcast_join(&relay->broadcasts, frame_string(hello, HELLO_HOST),
                                             frame_string(hello, HELLO_SESSION), path, timer_us);
        receiver->broadcast->is_ctf_2 =
            strcmp(frame_string(hello, HELLO_FORMAT), FORMAT_CTF_2) == 0;
    }
    frame_put(reply, FRAME_WELCOME, stored, 0, RELAY_VERSION_TEXT,
              relay->no_clear ? POLICY_NO_CLEAR : "", COMPRESSION_1, NULL);
    return NULL;
}

static struct error *take_path(const struct frame *frame, unsigned index, const char **path)
{
    *path = frame_string(frame, index);
    return relay_path_is_safe(*path) ? NULL : unsafe(*path);
}

/* Each of these but an append can be done twice, which a kill before its commit leads to. */
static struct error *take_record(struct receiver *receiver)
{
    const struct frame *frame = &receiver->frame;
    struct store *store = receiver->archive->store;
    struct broadcast *broadcast = receiver->broadcast;
    uint64_t value = frame->header.value;
    const char *path, *to = NULL;

    switch (frame->header.kind) {
    case FRAME_APPEND:
        TRY(take_path(frame, 0, &path));
        TRY(quota_take(&receiver->account, frame->header.data_size));
        TRY(archive_begin_append(receiver->archive, path, value));
        if (broadcast)
            broadcast_begin_append(broadcast, path, receiver->archive->pending_size);
        return NULL;
    case FRAME_TRUNCATE:
        TRY(take_path(frame, 0, &path));
        if (broadcast)
            broadcast_truncate(broadcast, path, value);
        return store->kind->size(store, path) > value ? store->kind->truncate(store, path, value)
                                                      : NULL;
    case FRAME_MOVE:
        TRY(take_path(frame, 1, &to));
        __attribute__((fallthrough));
    case FRAME_REMOVE:
        TRY(take_path(frame, 0, &path));
        if (!to)
            quota_give_back(&receiver->account, store->kind->size(store, path));
        TRY(to ? store->kind->move(store, path, to) : store->kind->remove(store, path));
        if (broadcast)
            broadcast_move(broadcast, path, to);
        return NULL;
    case FRAME_IDLE:
        if (broadcast)
            broadcast_idle(broadcast, frame_string(frame, 0), value);
        return NULL;
    default:
        return error_new("There is no frame of kind %u", frame->header.kind);
    }
}

static struct error *take_frame(struct receiver *receiver, struct buffer *reply)
{
    const struct frame_header *header = &receiver->frame.header;

    if (header->data_size > (header->kind == FRAME_APPEND ? MAX_NUMBER : 0))
        return error_new("A frame of kind %u cannot have so much data", header->kind);
    if (!receiver->archive) {
        receiver->frame.filled = 0;
        return take_hello(receiver, reply);
    }
    if (header->kind != FRAME_END)
        return take_record(receiver);
    receiver_put_ack(receiver, reply);
    let_go(receiver, true);
    return NULL;
}

static struct error *take_data(struct receiver *receiver, const char **bytes, size_t *size)
{
    const struct frame_header *header = &receiver->frame.header;
    struct archive *archive = receiver->archive;

    if (header->kind == FRAME_APPEND) {
        uint64_t written = archive->written;
        size_t part = MIN(*size, header->data_size - written);

        if (written < sizeof receiver->data_start)
            memcpy(receiver->data_start + written, *bytes,
                   MIN(part, sizeof receiver->data_start - written));
        if (part)
            TRY(archive_write(archive, *bytes, part));
        *bytes += part;
        *size -= part;
        if (archive->written < header->data_size)
            return NULL;
    }
    TRY(archive_commit(archive, archive->position + receiver->frame.filled + header->data_size));
    if (header->kind == FRAME_APPEND && receiver->broadcast)
        broadcast_end_append(receiver->broadcast, receiver->data_start, header->data_size);
    receiver->frame.filled = 0;
    return NULL;
}

static struct error *feed(struct receiver *receiver, const char *bytes, size_t size,
                          struct buffer *reply)
{
    struct frame *frame = &receiver->frame;

    while (size && !receiver->over) {
        if (!frame_is_whole(frame)) {
            TRY(frame_fill(frame, &bytes, &size));
            if (!receiver->archive && frame->filled >= sizeof frame->header.kind &&
                frame->header.kind != FRAME_HELLO)
                return error_new("The peer does not speak Sillage's relay protocol");
            if (!frame_is_whole(frame))
                break;
            TRY(take_frame(receiver, reply));
        }
        if (frame->filled && !receiver->over)
            TRY(take_data(receiver, &bytes, &size));
    }
    return NULL;
}

struct error *receiver_feed(struct receiver *receiver, const char *bytes, size_t size,
                            struct buffer *reply)
{
    struct error *error = feed(receiver, bytes, size, reply);

    if (error) {
        if (receiver->archive)
            receiver_put_ack(receiver, reply);
        put_refusal(reply, error);
        let_go(receiver, false);
    }
    return error;
}
