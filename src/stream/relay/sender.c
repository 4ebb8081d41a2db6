#include "stream/relay/sender.h"

#include "base/list.h"
#include "base/units.h"
#include "base/url.h"
#include "ctf/compressed/piece.h"
#include "stream/relay/uploader.h"

#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>

enum {
    /* Room past the limit for what is small and must not be lost: metadata and counts of loss. */
    RESERVE = 16 << 20,
    /* Each snapshot has a spool of its own, so their number needs a limit too. */
    MAX_WAITING_SNAPSHOTS = 16,
};

struct sender {
    struct store store;
    struct uploader *uploader; /* NULL once finished */
    struct spool *spool;       /* the uploader's */
    /* The relay's files as holes, which is how their sizes outlive a killed daemon. */
    struct store *outline;
    pthread_mutex_t lock; /* of the outline and the spool's head */
    uint64_t head;
    _Atomic bool ends_with_horizon;
};

static bool is_folder(const struct sender *sender, const char *path)
{
    AUTO_FREE char *inside = format_string("%s/.", path);

    return sender->outline->kind->size(sender->outline, inside);
}

/* Doing this twice does no harm, so the last record is simply applied again after a kill. */
static struct error *update_outline(const struct sender *sender, const struct frame *record)
{
    struct store *outline = sender->outline;
    const struct frame_header *header = &record->header;
    const char *path = frame_string(record, 0);

    switch (header->kind) {
    case FRAME_APPEND:
    case FRAME_TRUNCATE:
        return outline->kind->truncate(outline, path, header->value + header->data_size);
    case FRAME_REMOVE:
        return outline->kind->remove(outline, path);
    case FRAME_MOVE:
        /* A folder is moved when it is archived, and rotations must not make the outline grow. */
        if (is_folder(sender, path) || !outline->kind->size(outline, path))
            return outline->kind->remove(outline, path);
        return outline->kind->move(outline, path, frame_string(record, 1));
    default:
        return NULL;
    }
}

struct spool_record {
    enum frame_kind kind;
    uint64_t value;
    const char *path, *second_path;
    const struct iovec *parts;
    int part_count;
    bool expendable; /* it may not use the reserve */
};

static struct error *add_locked(struct sender *sender, const struct spool_record *record)
{
    AUTO_BUFFER struct buffer bytes = {0};
    uint64_t data_size = 0;
    struct frame frame;

    for (int i = 0; i < record->part_count; i++)
        data_size += record->parts[i].iov_len;
    frame_put(&bytes, record->kind, record->value, data_size, record->path, record->second_path,
              NULL);
    memcpy(&frame, bytes.data, bytes.size);
    TRY(uploader_make_room(sender->uploader, bytes.size + data_size,
                           record->expendable ? 0 : RESERVE));
    /* Making a file can fail, so it comes before the record, which cannot be taken back. */
    if (record->kind == FRAME_APPEND && !record->value)
        TRY(sender->outline->kind->append(sender->outline, record->path, 0, NULL, 0));
    TRY(spool_add(sender->spool, sender->head, &bytes, record->parts, record->part_count));
    error_warn(update_outline(sender, &frame));
    sender->head += bytes.size + data_size;
    sender->ends_with_horizon = record->kind == FRAME_IDLE && !record->path;
    uploader_advance(sender->uploader, sender->head);
    return NULL;
}

static struct error *check_path(const char *path)
{
    /* The relay would refuse the record, and so all that follows it, for ever. */
    if (!path || relay_path_is_safe(path))
        return NULL;
    return error_remedy(error_new("A relay does not take the name \"%s\"", path),
                        "Choose a shorter one, without control characters or \"..\".");
}

static struct error *add(struct store *store, const struct spool_record *record)
{
    struct sender *sender = (struct sender *)store;

    TRY(check_path(record->path));
    TRY(check_path(record->second_path));
    pthread_mutex_lock(&sender->lock);

    struct error *error = add_locked(sender, record);

    pthread_mutex_unlock(&sender->lock);
    return error;
}

static bool holds_events(const struct iovec *parts, int part_count)
{
    struct ctf_packet packet;

    return part_count && stored_packet_head(parts[0].iov_base, parts[0].iov_len, &packet) &&
           packet.content_size > sizeof packet * CHAR_BIT;
}

static struct error *sender_append(struct store *store, const char *path, uint64_t offset,
                                   const struct iovec *parts, int part_count)
{
    return add(store, &(struct spool_record){FRAME_APPEND, offset, path, NULL, parts, part_count,
                                             holds_events(parts, part_count)});
}

static uint64_t sender_size(struct store *store, const char *path)
{
    struct store *outline = ((struct sender *)store)->outline;

    return outline->kind->size(outline, path);
}

static struct error *sender_truncate(struct store *store, const char *path, uint64_t size)
{
    if (sender_size(store, path) <= size)
        return NULL;
    return add(store, &(struct spool_record){.kind = FRAME_TRUNCATE, .value = size, .path = path});
}

static struct error *sender_remove(struct store *store, const char *path)
{
    return add(store, &(struct spool_record){.kind = FRAME_REMOVE, .path = path});
}

static struct error *sender_move(struct store *store, const char *from, const char *to)
{
    return add(store, &(struct spool_record){.kind = FRAME_MOVE, .path = from, .second_path = to});
}

static void sender_idle(struct store *store, const char *path, uint64_t time)
{
    struct sender *sender = (struct sender *)store;

    /* While the relay is away, one promise after the latest data is enough. */
    if (path || !sender->ends_with_horizon || uploader_is_connected(sender->uploader))
        error_free(
            add(store, &(struct spool_record){.kind = FRAME_IDLE, .value = time, .path = path}));
}

static struct error *sender_settle(struct store *store)
{
    return uploader_settle(((struct sender *)store)->uploader);
}

static struct error *sender_problem(struct store *store)
{
    return uploader_problem(((struct sender *)store)->uploader);
}

static struct error *sender_check_clear(struct store *store)
{
    if (uploader_may_clear(((struct sender *)store)->uploader))
        return NULL;
    return error_remedy(error_new("The relay does not allow clearing"),
                        "Rotate the session instead, or run the relay without --disallow-clear.");
}

static void sender_finish(struct store *store)
{
    uploader_finish(TAKE(((struct sender *)store)->uploader));
}

static void sender_close(struct store *store)
{
    struct sender *sender = (struct sender *)store;

    if (sender->uploader)
        uploader_stop(sender->uploader);
    if (sender->outline)
        store_close(sender->outline);
    free(sender);
}

static const struct store_kind sender_kind = {
    .append = sender_append,
    .size = sender_size,
    .truncate = sender_truncate,
    .remove = sender_remove,
    .move = sender_move,
    .idle = sender_idle,
    .settle = sender_settle,
    .problem = sender_problem,
    .check_clear = sender_check_clear,
    .finish = sender_finish,
    .close = sender_close,
};

static struct error *make_label(const struct remote_target *target, struct buffer *label)
{
    AUTO_URL struct url url = {0};
    char host[HOST_NAME_MAX + 1] = "";
    uint64_t random[2];

    TRY(url_parse(target->url, RELAY_PORT, &url));
    TRY(check_path(*url.path ? url.path : NULL));
    TRY(check_path(target->session));
    TRY(check_path(target->snapshot));
    if (getrandom(random, sizeof random, 0) < 0 || gethostname(host, sizeof host) != 0)
        return error_system(errno, "Cannot name the session for the relay");

    AUTO_FREE char *id = format_string("%016" PRIx64 "%016" PRIx64, random[0], random[1]);
    AUTO_FREE char *timer = format_string("%" PRIu64, target->live_timer_us);

    frame_put(label, FRAME_HELLO, 0, 0, target->url, id, host, target->session,
              show_stamp(target->created).text, target->snapshot ?: "", timer,
              target->is_ctf_2 ? FORMAT_CTF_2 : "",
              target->is_compressed && target->live_timer_us ? COMPRESSION_1 : "", NULL);
    return label->size > RELAY_MAX_TEXT ? error_new("The relay's URL is too long") : NULL;
}

static struct error *resume(struct sender *sender, struct spool *opened)
{
    AUTO(spool_close) struct spool *spool = opened;
    const struct spool_state *found = &spool->found;

    /* A record is sent only once the outline has it, so one that was acknowledged is done. */
    if (found->tail < found->head) {
        struct frame last;

        TRY(spool_read_frame(spool, found->last, &last));
        TRY(update_outline(sender, &last));
    }
    sender->head = found->head;
    TRY(uploader_start(spool, &sender->uploader));
    sender->spool = TAKE(spool);
    return NULL;
}

static struct error *begin(struct sender *sender, const struct remote_target *target)
{
    AUTO_BUFFER struct buffer label = {0};
    struct spool *spool;

    if (target->snapshot && uploaders_finishing() >= MAX_WAITING_SNAPSHOTS)
        return error_remedy(error_new("%d traces are already waiting for a relay that is away",
                                      MAX_WAITING_SNAPSHOTS),
                            "Bring the relay back, or record the snapshot to a folder.");
    TRY(make_label(target, &label));
    TRY(spool_create(target->spool, &label));
    TRY(spool_open(target->spool, &spool));
    TRY(resume(sender, spool));
    return uploader_check(sender->uploader);
}

static struct error *open_store(const struct remote_target *target, struct store **store)
{
    struct sender *sender = NEW(struct sender);
    AUTO(store_close) struct store *made = &sender->store;
    AUTO_FREE char *outline = format_string("%s/outline", target->spool);
    struct spool *spool;

    *sender = (struct sender){.store.kind = &sender_kind, .lock = PTHREAD_MUTEX_INITIALIZER};
    TRY(make_folders(outline, 0700));
    TRY(folder_store_open(outline, &sender->outline));

    struct error *error = spool_open(target->spool, &spool);

    if (!error) {
        error = resume(sender, spool);
    } else if (error->number == ENOENT) {
        error_free(error);
        error = begin(sender, target);
        if (error)
            spool_delete(target->spool);
    }
    if (!error)
        *store = TAKE(made);
    return error;
}

static struct error *deliver_leftover(const char *path)
{
    AUTO(spool_close) struct spool *spool = NULL;
    struct uploader *uploader;

    TRY(spool_open(path, &spool));
    TRY(uploader_start(spool, &uploader));
    spool = NULL;
    uploader_finish(uploader);
    return NULL;
}

DEFINE_CLEANUP(DIR *, closedir)

static void deliver_leftovers(const char *folder, const string_vector *kept)
{
    AUTO(closedir) DIR *listing = opendir(folder);

    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (entry->d_name[0] == '.')
            continue;

        AUTO_FREE char *path = format_string("%s/%s", folder, entry->d_name);
        AUTO(error_free)
        struct error *error = strings_contain(kept, path) ? NULL : deliver_leftover(path);

        if (error && error->number == ENOENT)
            spool_delete(path);
        else if (error && error->number != EWOULDBLOCK)
            error_print(error, "Warning");
    }
}

const struct sender_module sillage_sender_module = {SILLAGE_RELEASE,
                                                    {open_store, deliver_leftovers}};
