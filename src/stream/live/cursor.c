#include "stream/live/cursor.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/param.h>

int broadcast_open_file(const struct broadcast *broadcast, const char *path)
{
    AUTO_FREE char *full = format_string("%s/%s", broadcast->folder, path);

    return open(full, O_RDONLY | O_CLOEXEC);
}

bool follow_move(char **path, const char *from, const char *to)
{
    size_t length = strlen(from);

    if (strncmp(*path, from, length) != 0 || ((*path)[length] && (*path)[length] != '/'))
        return true;
    /* Moves could otherwise make a path grow without end. */
    if (!to || strlen(to) + strlen(*path + length) >= PATH_MAX)
        return false;

    AUTO_FREE char *old = *path;

    *path = format_string("%s%s", to, old + length);
    return true;
}

void cursor_init(struct live_cursor *cursor, const struct ctf_packet *header, uint64_t floor)
{
    *cursor = (struct live_cursor){.floor = floor, .header = *header, .pinned_file = -1};
}

static void unpin(struct live_cursor *cursor, struct broadcast *broadcast)
{
    broadcast->all->pinned_files -= cursor->pinned_file >= 0;
    close_cleanup(&cursor->pinned_file);
    cursor->pinned_file = -1;
}

static void drop_extent(struct live_cursor *cursor, size_t index)
{
    free(cursor->unread.items[index].path);
    VECTOR_REMOVE(&cursor->unread, index);
}

void cursor_free(struct live_cursor *cursor, struct broadcast *broadcast)
{
    plain_view_free(&cursor->view, &broadcast->all->expander);
    unpin(cursor, broadcast);
    VECTOR_FOR_EACH(extent, &cursor->unread)
        free(extent->path);
    VECTOR_FREE(&cursor->unread);
    free(cursor->path);
}

void cursor_add(struct live_cursor *cursor, const char *path, uint64_t offset, uint64_t size)
{
    size_t count = cursor->unread.count;
    struct extent *last = count ? &cursor->unread.items[count - 1] : NULL;

    if (last && last->end == offset && strcmp(last->path, path) == 0)
        last->end += size;
    else
        *VECTOR_ADD(&cursor->unread) = (struct extent){copy_string(path), offset, offset + size};
}

void cursor_truncate(struct live_cursor *cursor, const char *path, uint64_t size)
{
    for (size_t i = cursor->unread.count; i--;) {
        struct extent *extent = &cursor->unread.items[i];

        if (strcmp(extent->path, path) != 0)
            continue;
        extent->end = MIN(extent->end, size);
        if (extent->end <= extent->offset)
            drop_extent(cursor, i);
    }
}

void cursor_move(struct live_cursor *cursor, const char *from, const char *to)
{
    for (size_t i = cursor->unread.count; i--;)
        if (!follow_move(&cursor->unread.items[i].path, from, to))
            drop_extent(cursor, i);
    if (cursor->path)
        follow_move(&cursor->path, from, to);
}

void cursor_make_empty(struct live_cursor *cursor)
{
    free(TAKE(cursor->path));
    cursor->offset = 0;
    cursor->header.timestamp_begin = cursor->header.timestamp_end = cursor->floor;
    cursor->header.content_size = cursor->header.packet_size = sizeof cursor->header * CHAR_BIT;
}

bool read_stored_head(int file, uint64_t offset, uint64_t end, struct ctf_packet *head)
{
    uint8_t start[PIECE_MOST_BEFORE_BODY];
    const ssize_t size = pread(file, start, MIN(sizeof start, end - offset), offset);

    return size > 0 && stored_packet_head(start, size, head);
}

/* Gives where the extent's first packet ends in its file, or 0 if it is not whole. */
static uint64_t find_packet(struct live_cursor *cursor, struct broadcast *broadcast, int file,
                            const struct extent *extent, struct ctf_packet *header)
{
    plain_view_free(&cursor->view, &broadcast->all->expander);
    if (!read_stored_head(file, extent->offset, extent->end, header))
        return 0;

    const uint64_t size = header->packet_size / CHAR_BIT;
    if (plain_view_one_packet(&cursor->view, file, extent->offset, extent->end))
        return cursor->view.size == size ? cursor->view.settled_stored_size : 0;
    return !cursor->view.pieces.count && size >= sizeof *header &&
                   size <= extent->end - extent->offset
               ? extent->offset + size
               : 0;
}

/*
 * Viewers date a loss from the end of the packet before it. After a time of inactivity that lies
 * in their past, which stops babeltrace 2.0, so an empty packet has to come between.
 */
static bool loss_needs_dating(const struct live_cursor *cursor, const struct ctf_packet *next)
{
    const struct ctf_packet *last = &cursor->header;

    return cursor->started && last->timestamp_end < cursor->floor &&
           (next->events_discarded != last->events_discarded ||
            next->packet_seq_num != last->packet_seq_num + 1);
}

/* Clearing a session restarts a stream's counts, which a viewer would take for a vast loss. */
static void keep_counting(struct live_cursor *cursor, struct ctf_packet *next)
{
    const struct ctf_packet *last = &cursor->header;

    if (cursor->started && next->packet_seq_num + cursor->earlier_packets <= last->packet_seq_num) {
        cursor->earlier_packets = last->packet_seq_num + 1;
        cursor->earlier_losses = last->events_discarded;
    }
    next->packet_seq_num += cursor->earlier_packets;
    next->events_discarded += cursor->earlier_losses;
}

static void enter_packet(struct live_cursor *cursor, const struct extent *extent,
                         const struct ctf_packet *header)
{
    free(cursor->path);
    cursor->path = copy_string(extent->path);
    cursor->offset = extent->offset;
    cursor->header = *header;
    /* A packet may open before the horizon that was announced, although its events come after. */
    cursor->header.timestamp_begin = MAX(header->timestamp_begin, cursor->floor);
    cursor->header.timestamp_end = cursor->floor = MAX(header->timestamp_end, cursor->floor);
    cursor->started = true;
}

bool cursor_next(struct live_cursor *cursor, struct broadcast *broadcast)
{
    unpin(cursor, broadcast);
    for (; cursor->unread.count; drop_extent(cursor, 0)) {
        struct extent *extent = cursor->unread.items;
        AUTO_CLOSE int file = broadcast_open_file(broadcast, extent->path);
        struct ctf_packet header;
        const uint64_t end = file < 0 ? 0 : find_packet(cursor, broadcast, file, extent, &header);

        if (!end)
            continue;
        keep_counting(cursor, &header);
        if (loss_needs_dating(cursor, &header)) {
            cursor_make_empty(cursor);
            return true;
        }
        enter_packet(cursor, extent, &header);
        if (broadcast->all->pinned_files < LIVE_MAX_PINNED_FILES) {
            broadcast->all->pinned_files++;
            cursor->pinned_file = file;
            file = -1;
        }
        extent->offset = end;
        if (extent->offset == extent->end)
            drop_extent(cursor, 0);
        return true;
    }
    return false;
}

static bool read_packet(struct live_cursor *cursor, struct broadcast *broadcast, int file,
                        uint64_t at, char *bytes, size_t size)
{
    size_t got = size;

    if (!cursor->view.size)
        return pread(file, bytes, size, cursor->offset + at) == (ssize_t)size;

    AUTO(error_free)
    struct error *error =
        plain_view_read(&cursor->view, &broadcast->all->expander, file, at, bytes, &got);
    return !error && got == size;
}

bool cursor_read(struct live_cursor *cursor, struct broadcast *broadcast, uint64_t offset,
                 char *bytes, size_t size)
{
    uint64_t at = offset - cursor->offset, packet_size = cursor->header.packet_size / CHAR_BIT;

    if (at >= packet_size || size > packet_size - at)
        return false;
    if (cursor->path) {
        bool pinned = cursor->pinned_file >= 0;
        AUTO_CLOSE int opened = pinned ? -1 : broadcast_open_file(broadcast, cursor->path);

        if (!read_packet(cursor, broadcast, pinned ? cursor->pinned_file : opened, at, bytes, size))
            return false;
        if (at + size == packet_size)
            unpin(cursor, broadcast);
    }
    if (at < sizeof cursor->header)
        memcpy(bytes, (char *)&cursor->header + at, MIN(size, sizeof cursor->header - at));
    return true;
}
