#include "stream/relay/intake.h"

#include "base/escape.h"
#include "base/starts_with.h"
#include "base/units.h"
#include "stream/relay/archive.h"

#include <stdio.h>
#include <sys/param.h>

/* Positions and sizes stay below this, so that no sum of them overflows. */
#define MAX_NUMBER (UINT64_C(1) << 61)

struct intake {
    struct depot *depot;
    char id[RELAY_ID_LENGTH + 1];
    struct archive *archive;     /* NULL before the hello and once it is over */
    struct broadcast *broadcast; /* NULL unless the session is live */
    char *host;
    struct quota_account account;
    bool over;

    struct frame frame;
    struct ctf_packet data_start; /* the first bytes of the frame's data */
};

struct intake *intake_new(struct depot *depot)
{
    struct intake *intake = NEW(struct intake);

    intake->depot = depot;
    return *VECTOR_ADD(&depot->intakes) = intake;
}

static void log_session(const struct intake *intake, const char *news)
{
    AUTO_BUFFER struct buffer folder = {0};

    if (!intake->depot->verbose)
        return;
    escape_for_terminal(&folder, intake->archive->folder, strlen(intake->archive->folder));
    fprintf(stderr, "%s: %s\n", folder.data, news);
}

static void let_go(struct intake *intake, bool ended)
{
    if (intake->broadcast)
        broadcast_leave(TAKE(intake->broadcast), ended);
    if (intake->archive) {
        log_session(intake, ended ? "ended" : "disconnected");
        if (ended)
            archive_forget(intake->archive);
        archive_close(TAKE(intake->archive));
    }
    intake->over = true;
}

void intake_free(struct intake *intake)
{
    struct depot *depot = intake->depot;
    size_t index = 0;

    let_go(intake, false);
    while (depot->intakes.items[index] != intake)
        index++;
    VECTOR_REMOVE(&depot->intakes, index);
    if (!depot->intakes.count)
        VECTOR_FREE(&depot->intakes);
    free(intake->host);
    free(intake);
}

uint64_t intake_position(const struct intake *intake)
{
    return intake->archive ? intake->archive->position : 0;
}

void intake_put_ack(const struct intake *intake, struct buffer *reply)
{
    const struct archive *archive = intake->archive;

    frame_put(reply, FRAME_ACK, archive->position, 0,
              archive->has_lost_packets ? ACK_DELETED : NULL, NULL);
}

enum intake_phase intake_phase(const struct intake *intake)
{
    if (!intake->archive)
        return intake->over ? INTAKE_OVER : INTAKE_GREETING;
    return intake->frame.filled ? INTAKE_INSIDE_FRAME : INTAKE_BETWEEN_FRAMES;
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

static struct error *choose_folder(const struct depot *depot, const struct frame *hello,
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
    if (depot->by_session)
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

static struct error *take_hello(struct intake *intake, struct buffer *reply)
{
    const struct frame *hello = &intake->frame;
    struct depot *depot = intake->depot;
    const char *id = frame_string(hello, HELLO_ID);
    AUTO_BUFFER struct buffer folder = {0};
    uint64_t oldest, timer_us;

    if (hello->header.value < RELAY_VERSION || strlen(id) != RELAY_ID_LENGTH ||
        strspn(id, "0123456789abcdef") != RELAY_ID_LENGTH ||
        !parse_count(frame_string(hello, HELLO_POSITION), &oldest) || oldest > MAX_NUMBER ||
        !parse_count(frame_string(hello, HELLO_LIVE_TIMER), &timer_us))
        return error_new("The hello is malformed");
    TRY(choose_folder(depot, hello, &folder));

    /* The sender may notice a dead link long before the relay does. */
    VECTOR_FOR_EACH(other, &depot->intakes)
        if (strcmp((*other)->id, id) == 0)
            let_go(*other, false);
    /* A folder that was deleted under a running session is still that session's. */
    VECTOR_FOR_EACH(other, &depot->intakes)
        if ((*other)->archive && starts_with((*other)->archive->folder, folder.data))
            error_free(archive_restore((*other)->archive));
    memcpy(intake->id, id, sizeof intake->id);
    intake->host = copy_string(frame_string(hello, HELLO_HOST));
    intake->account =
        (struct quota_account){&depot->quotas, depot->root, intake->host, depot->by_session};
    TRY(archive_open(depot->root, id, folder.data, &intake->archive));
    log_session(intake, "connected");

    struct archive *archive = intake->archive;
    AUTO_FREE char *path = format_string("%s/%s", depot->root, archive->folder);
    uint64_t stored = archive->position;

    if (stored < oldest)
        TRY(archive_commit(archive, oldest));
    if (timer_us)
        intake->broadcast = broadcast_join(&depot->broadcasts, frame_string(hello, HELLO_HOST),
                                           frame_string(hello, HELLO_SESSION), path, timer_us);
    frame_put(reply, FRAME_WELCOME, stored, 0, RELAY_VERSION_TEXT,
              depot->no_clear ? POLICY_NO_CLEAR : "", NULL);
    return NULL;
}

static struct error *take_path(const struct frame *frame, unsigned index, const char **path)
{
    *path = frame_string(frame, index);
    return relay_path_is_safe(*path) ? NULL : unsafe(*path);
}

/* Each of these but an append can be done twice, which a kill before its commit leads to. */
static struct error *take_record(struct intake *intake)
{
    const struct frame *frame = &intake->frame;
    struct store *store = intake->archive->store;
    struct broadcast *broadcast = intake->broadcast;
    uint64_t value = frame->header.value;
    const char *path, *to = NULL;

    switch (frame->header.kind) {
    case FRAME_APPEND:
        TRY(take_path(frame, 0, &path));
        TRY(quota_take(&intake->account, frame->header.data_size));
        TRY(archive_begin_append(intake->archive, path, value));
        intake->data_start = (struct ctf_packet){0};
        if (broadcast)
            broadcast_begin_append(broadcast, path, intake->archive->pending_size);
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
            quota_give_back(&intake->account, store->kind->size(store, path));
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

static struct error *take_frame(struct intake *intake, struct buffer *reply)
{
    const struct frame_header *header = &intake->frame.header;

    if (header->data_size > (header->kind == FRAME_APPEND ? MAX_NUMBER : 0))
        return error_new("A frame of kind %u cannot have so much data", header->kind);
    if (!intake->archive) {
        intake->frame.filled = 0;
        return take_hello(intake, reply);
    }
    if (header->kind != FRAME_END)
        return take_record(intake);
    intake_put_ack(intake, reply);
    let_go(intake, true);
    return NULL;
}

static struct error *take_data(struct intake *intake, const char **bytes, size_t *size)
{
    const struct frame_header *header = &intake->frame.header;
    struct archive *archive = intake->archive;

    if (header->kind == FRAME_APPEND) {
        uint64_t written = archive->written;
        size_t part = MIN(*size, header->data_size - written);

        if (written < sizeof intake->data_start)
            memcpy((char *)&intake->data_start + written, *bytes,
                   MIN(part, sizeof intake->data_start - written));
        if (part)
            TRY(archive_write(archive, *bytes, part));
        *bytes += part;
        *size -= part;
        if (archive->written < header->data_size)
            return NULL;
    }
    TRY(archive_commit(archive, archive->position + intake->frame.filled + header->data_size));
    if (header->kind == FRAME_APPEND && intake->broadcast)
        broadcast_end_append(intake->broadcast, &intake->data_start, header->data_size);
    intake->frame.filled = 0;
    return NULL;
}

static struct error *feed(struct intake *intake, const char *bytes, size_t size,
                          struct buffer *reply)
{
    struct frame *frame = &intake->frame;

    while (size && !intake->over) {
        if (!frame_is_whole(frame)) {
            TRY(frame_fill(frame, &bytes, &size));
            if (!intake->archive && frame->filled >= sizeof frame->header.kind &&
                frame->header.kind != FRAME_HELLO)
                return error_new("The peer does not speak Sillage's relay protocol");
            if (!frame_is_whole(frame))
                break;
            TRY(take_frame(intake, reply));
        }
        if (frame->filled && !intake->over)
            TRY(take_data(intake, &bytes, &size));
    }
    return NULL;
}

struct error *intake_feed(struct intake *intake, const char *bytes, size_t size,
                          struct buffer *reply)
{
    struct error *error = feed(intake, bytes, size, reply);

    if (error) {
        if (intake->archive)
            intake_put_ack(intake, reply);
        put_refusal(reply, error);
        let_go(intake, false);
    }
    return error;
}
