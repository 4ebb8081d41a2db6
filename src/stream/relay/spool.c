#include "stream/relay/spool.h"

#include "session/store/store.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/param.h>

enum {
    SPOOL_VERSION = 1,
    /* The stream is cut into numbered files of this size. */
    SEGMENT_SIZE = 4 << 20,
};

/* Holds struct spool_state, then the label. */
#define STATE "state"
/* A segment that is done with. Writing over its pages costs far less than getting new ones. */
#define SPARE "spare"

struct segment_name {
    char text[24];
};

static struct segment_name segment_name(uint64_t number)
{
    struct segment_name name;

    snprintf(name.text, sizeof name.text, "%" PRIu64, number);
    return name;
}

static struct error *failure(const struct spool *spool, int number)
{
    return error_system(number, "Cannot use the spool %s", spool->path);
}

static struct error *read_frame_part(struct spool *spool, int file, off_t offset, size_t *size,
                                     struct frame *frame)
{
    char part[sizeof *frame];
    ssize_t got = pread(file, part, MIN(*size, sizeof part), offset);
    const char *bytes = part;
    size_t left = got;

    if (got <= 0)
        return failure(spool, got ? errno : ENODATA);
    *size = got;
    return frame_fill(frame, &bytes, &left);
}

static struct error *load(struct spool *spool)
{
    struct spool_state *state = &spool->found;
    size_t size = SIZE_MAX;

    spool->folder = open(spool->path, O_DIRECTORY | O_CLOEXEC);
    if (spool->folder < 0)
        return failure(spool, errno);
    spool->state_file = openat(spool->folder, STATE, O_RDWR | O_CLOEXEC);
    if (spool->state_file < 0 || flock(spool->state_file, LOCK_EX | LOCK_NB) != 0)
        return failure(spool, errno);
    if (read(spool->state_file, state, sizeof *state) != sizeof *state ||
        state->version != SPOOL_VERSION || state->tail > state->head)
        return error_remedy(
            error_new("The spool %s is damaged, or from a later release", spool->path),
            "Remove it to give up what it holds.");
    TRY(read_frame_part(spool, spool->state_file, sizeof *state, &size, &spool->label));
    if (!frame_is_whole(&spool->label))
        return failure(spool, ENODATA);

    /* A kill during spool_release() leaves segments just below the tail. */
    for (uint64_t number = state->tail / SEGMENT_SIZE; number--;)
        if (unlinkat(spool->folder, segment_name(number).text, 0) != 0)
            break;
    return NULL;
}

struct error *spool_open(const char *path, struct spool **spool)
{
    AUTO(spool_close) struct spool *opened = NEW(struct spool);

    opened->path = copy_string(path);
    opened->folder = opened->state_file = -1;
    TRY(load(opened));
    *spool = TAKE(opened);
    return NULL;
}

struct error *spool_create(const char *path, const struct buffer *label)
{
    AUTO_FREE char *draft = format_string("%s/" STATE ".new", path);
    AUTO_FREE char *final = format_string("%s/" STATE, path);
    AUTO_CLOSE int file = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    struct spool_state state = {.version = SPOOL_VERSION};
    struct iovec parts[] = {{&state, sizeof state}, {label->data, label->size}};

    if (file < 0 || writev(file, parts, 2) < 0 || rename(draft, final) != 0)
        return error_system(errno, "Cannot make the spool %s", path);
    return NULL;
}

void spool_close(struct spool *spool)
{
    close_cleanup(&spool->folder);
    close_cleanup(&spool->state_file);
    free(spool->path);
    free(spool);
}

void spool_delete(const char *path)
{
    AUTO_FREE char *state = format_string("%s/" STATE, path);

    /* Without its state, what a kill leaves of the folder is plainly no spool. */
    unlink(state);
    error_warn(remove_tree(path));
}

static int open_for_writing(struct spool *spool, uint64_t position)
{
    struct segment_name name = segment_name(position / SEGMENT_SIZE);

    if (position % SEGMENT_SIZE == 0)
        renameat(spool->folder, SPARE, spool->folder, name.text);
    return openat(spool->folder, name.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
}

static struct error *write_part(struct spool *spool, int *file, uint64_t *position,
                                const char *bytes, size_t size)
{
    while (size) {
        size_t offset = *position % SEGMENT_SIZE;

        if (*file < 0 || !offset) {
            close_cleanup(file);
            *file = open_for_writing(spool, *position);
        }

        ssize_t written =
            *file < 0 ? -1 : pwrite(*file, bytes, MIN(size, SEGMENT_SIZE - offset), offset);

        if (written < 0)
            return failure(spool, errno);
        *position += written;
        bytes += written;
        size -= written;
    }
    return NULL;
}

struct error *spool_add(struct spool *spool, uint64_t head, const struct buffer *frame,
                        const struct iovec *parts, int part_count)
{
    AUTO_CLOSE int file = -1;
    uint64_t end = head;

    TRY(write_part(spool, &file, &end, frame->data, frame->size));
    for (int i = 0; i < part_count; i++)
        TRY(write_part(spool, &file, &end, parts[i].iov_base, parts[i].iov_len));

    uint64_t commit[] = {end, head};

    if (pwrite(spool->state_file, commit, sizeof commit, offsetof(struct spool_state, head)) < 0)
        return failure(spool, errno);
    return NULL;
}

struct error *spool_locate(struct spool *spool, uint64_t position, int *file, off_t *offset,
                           size_t *size)
{
    *file = openat(spool->folder, segment_name(position / SEGMENT_SIZE).text, O_RDONLY | O_CLOEXEC);
    *offset = position % SEGMENT_SIZE;
    *size = SEGMENT_SIZE - *offset;
    return *file < 0 ? error_system(errno, "Cannot read the spool") : NULL;
}

struct error *spool_read_frame(struct spool *spool, uint64_t position, struct frame *frame)
{
    for (*frame = (struct frame){0}; !frame_is_whole(frame);) {
        AUTO_CLOSE int file = -1;
        off_t offset;
        size_t size;

        TRY(spool_locate(spool, position, &file, &offset, &size));
        TRY(read_frame_part(spool, file, offset, &size, frame));
        position += size;
    }
    return NULL;
}

void spool_release(struct spool *spool, uint64_t old_tail, uint64_t tail)
{
    /* If this fails, the relay's welcome brings the tail up to date again. */
    if (pwrite(spool->state_file, &tail, sizeof tail, offsetof(struct spool_state, tail)) < 0)
        return;
    for (uint64_t number = old_tail / SEGMENT_SIZE; number < tail / SEGMENT_SIZE; number++) {
        /* ext4 would write the segment out to disk if a rename replaced a file with it. */
        if (renameat2(spool->folder, segment_name(number).text, spool->folder, SPARE,
                      RENAME_NOREPLACE) != 0)
            unlinkat(spool->folder, segment_name(number).text, 0);
    }
}
