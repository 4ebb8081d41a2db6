/*
 * Two senders and two viewers of one relay, in turns. A turn is a byte that picks the peer, a
 * 16-bit size, and that many bytes from the peer; none hangs up. No path may leave its folder.
 */
#include "fuzz.h"

#include "stream/live/viewer.h"
#include "stream/relay/archive.h"
#include "stream/relay/receiver.h"

#include <sys/param.h>

struct error *__real_folder_store_open(const char *root, struct store **store);
struct error *__wrap_folder_store_open(const char *root, struct store **store);

static const struct store_kind *folder_kind;

/* This comes before the real call, so that a fault found here harms no file of the machine. */
static const char *confined(const char *path)
{
    AUTO_FREE char *fenced = format_string("/%s/", path);

    if (strstr(fenced, "/../") || strstr(fenced, "//"))
        abort();
    return path;
}

static struct error *append(struct store *store, const char *path, uint64_t offset,
                            const struct iovec *parts, int part_count)
{
    return folder_kind->append(store, confined(path), offset, parts, part_count);
}

static struct error *cut(struct store *store, const char *path, uint64_t size)
{
    return folder_kind->truncate(store, confined(path), size);
}

static struct error *erase(struct store *store, const char *path)
{
    return folder_kind->remove(store, confined(path));
}

static struct error *move(struct store *store, const char *from, const char *to)
{
    return folder_kind->move(store, confined(from), confined(to));
}

struct error *__wrap_folder_store_open(const char *root, struct store **store)
{
    static struct store_kind checked;

    confined(root + 1);
    TRY(__real_folder_store_open(root, store));
    folder_kind = (*store)->kind;
    checked = *folder_kind;
    checked.append = append;
    checked.truncate = cut;
    checked.remove = erase;
    checked.move = move;
    (*store)->kind = &checked;
    return NULL;
}

static void send_turn(struct relay_state *relay, struct receiver **receiver, const char *bytes,
                      size_t size)
{
    AUTO_BUFFER struct buffer reply = {0};

    *receiver = *receiver ?: receiver_new(relay);
    error_free(receiver_feed(*receiver, bytes, size, &reply));
    if (!size || receiver_phase(*receiver) == RECEIVER_OVER)
        receiver_free(TAKE(*receiver));
}

static void view_turn(struct relay_state *relay, struct viewer **viewer, const char *bytes,
                      size_t size)
{
    AUTO(error_free) struct error *error = NULL;

    *viewer = *viewer ?: viewer_new(&relay->broadcasts);
    for (size_t at = 0, part; at < size && !error; at += part) {
        AUTO_BUFFER struct buffer reply = {0};

        if (viewer_is_held(*viewer))
            viewer_answer(*viewer, true, &reply);
        part = MIN(size - at, viewer_bytes_wanted(*viewer));
        error = viewer_feed(*viewer, bytes + at, part, &reply);
    }
    if (!size || error)
        viewer_free(TAKE(*viewer));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char root[] = "/dev/shm/sillage-fuzz-XXXXXX";
    struct relay_state relay = {.root = mkdtemp(root), .by_session = size % 2};
    struct receiver *senders[2] = {0};
    struct viewer *viewers[2] = {0};

    if (!relay.root || archives_recover(root))
        abort();
    for (size_t at = 0, length; at + 3 <= size; at += 3 + length) {
        const char *bytes = (const char *)data + at + 3;

        length = MIN((size_t)(data[at + 1] | data[at + 2] << 8), size - at - 3);
        if (data[at] & 2)
            view_turn(&relay, &viewers[data[at] & 1], bytes, length);
        else
            send_turn(&relay, &senders[data[at] & 1], bytes, length);
    }
    for (int i = 0; i < 2; i++) {
        send_turn(&relay, &senders[i], "", 0);
        view_turn(&relay, &viewers[i], "", 0);
    }
    if (relay.broadcasts.list.count || relay.broadcasts.pinned_files || remove_tree(root))
        abort();
    return 0;
}
