#include "stream/live/backlog.h"

#include "stream/live/cursor.h"

#include <fts.h>
#include <sys/stat.h>

struct stored_file {
    char *path;
    uint64_t size;
    struct ctf_packet first;
};

static int by_first_packet(const void *one, const void *other)
{
    const struct ctf_packet *a = &((const struct stored_file *)one)->first;
    const struct ctf_packet *b = &((const struct stored_file *)other)->first;

    if (a->timestamp_begin != b->timestamp_begin)
        return a->timestamp_begin < b->timestamp_begin ? -1 : 1;
    return (a->packet_seq_num > b->packet_seq_num) - (a->packet_seq_num < b->packet_seq_num);
}

/* False unless the file has a whole packet. */
static bool read_stored_file(const struct broadcast *broadcast, const FTSENT *entry,
                             struct stored_file *stored)
{
    const char *path = entry->fts_path + strlen(broadcast->folder) + 1;
    const bool is_busy = broadcast->busy_path && strcmp(broadcast->busy_path, path) == 0;
    AUTO_CLOSE int file = broadcast_open_file(broadcast, path);

    stored->size = is_busy ? broadcast->busy_size : (uint64_t)entry->fts_statp->st_size;
    if (file < 0 || !read_stored_head(file, 0, stored->size, &stored->first))
        return false;
    stored->path = copy_string(path);
    return true;
}

void subscription_add_backlog(struct subscription *subscription, bool with_packets)
{
    const struct broadcast *broadcast = subscription_broadcast(subscription);
    FTS *walk = fts_open((char *[]){broadcast->folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    VECTOR(struct stored_file) files = {0};

    /* One file past the limit is enough for the viewer to get its error. */
    for (FTSENT *entry; walk && files.count <= LIVE_MAX_UNREAD_FILES && (entry = fts_read(walk));) {
        struct stored_file stored;

        if (entry->fts_info == FTS_F && entry->fts_level &&
            read_stored_file(broadcast, entry, &stored))
            *VECTOR_ADD(&files) = stored;
    }
    if (walk)
        fts_close(walk);
    /* A stream's files have names that say nothing of their order, once they wrap or rotate. */
    if (files.count)
        qsort(files.items, files.count, sizeof *files.items, by_first_packet);
    VECTOR_FOR_EACH(stored, &files) {
        if (with_packets || broadcast_writes_to(broadcast, stored->path, &stored->first))
            subscription_add_packet(subscription, stored->path, 0, with_packets ? stored->size : 0,
                                    &stored->first);
        free(stored->path);
    }
    VECTOR_FREE(&files);
}
