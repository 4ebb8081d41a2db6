#include "stream/relay/archive.h"

#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

enum {
    MAX_FOLDERS_OF_ONE_NAME = 10000,
};

static struct error *write_note(const struct archive *archive, uint64_t position,
                                const char *pending_path)
{
    struct note note = {NOTE_VERSION, position, archive->pending_size, "", ""};

    snprintf(note.pending_path, sizeof note.pending_path, "%s", pending_path);
    snprintf(note.folder, sizeof note.folder, "%s", archive->folder);
    if (pwrite(archive->note_file, &note, sizeof note, 0) != sizeof note)
        return error_system(errno, "Cannot write %s", archive->note_path);
    return NULL;
}

static struct error *drop_pending(struct archive *archive)
{
    struct store *store = archive->store;
    const char *path = archive->pending_path;

    if (!*path)
        return NULL;
    if (store->kind->size(store, path) > archive->pending_size)
        TRY(store->kind->truncate(store, path, archive->pending_size));
    return archive_commit(archive, archive->position);
}

static struct error *claim_folder(struct archive *archive, const char *wanted)
{
    AUTO_FREE char *parent_path = format_string("%s/%s", archive->root, wanted);

    TRY(make_folders(dirname(parent_path), 0770));
    for (int number = 1;; number++) {
        AUTO_FREE char *folder = format_string(number > 1 ? "%s-%d" : "%s", wanted, number);
        AUTO_FREE char *path = format_string("%s/%s", archive->root, folder);

        if (mkdir(path, 0770) == 0) {
            archive->folder = TAKE(folder);
            return write_note(archive, 0, "");
        }
        if (errno != EEXIST || number == MAX_FOLDERS_OF_ONE_NAME)
            return error_system(errno, "Cannot make %s", path);
    }
}

static struct error *take_note(struct archive *archive)
{
    AUTO_FREE char *notes = format_string("%s/" ARCHIVE_NOTES, archive->root);

    close_cleanup(&archive->note_file);
    archive->note_file = -1;
    /* Another relay with the same output may remove the folder between the two calls. */
    for (int tries = 0; tries < 3 && archive->note_file < 0; tries++) {
        TRY(make_folders(notes, 0770));
        archive->note_file = open(archive->note_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    }
    if (archive->note_file < 0 || flock(archive->note_file, LOCK_EX | LOCK_NB) != 0)
        return error_system(errno, "Cannot take %s", archive->note_path);
    return NULL;
}

/* Leaves the folder NULL if the note is empty. */
static struct error *read_note(struct archive *archive)
{
    struct note note = {0};

    TRY(take_note(archive));
    if (read(archive->note_file, &note, sizeof note) < 0)
        return error_system(errno, "Cannot read %s", archive->note_path);
    if (!note.version)
        return NULL;
    if (note.version != NOTE_VERSION)
        return error_new("%s is from a later release of Sillage", archive->note_path);
    archive->folder = copy_bytes(note.folder, sizeof note.folder);
    archive->position = note.position;
    archive->pending_size = note.pending_size;
    memcpy(archive->pending_path, note.pending_path, sizeof note.pending_path - 1);
    return NULL;
}

struct error *archive_open(const char *root, const char *id, const char *wanted,
                           struct archive **archive)
{
    AUTO(archive_close) struct archive *opened = NEW(struct archive);

    opened->root = copy_string(root);
    opened->note_file = -1;
    opened->note_path = format_string("%s/" ARCHIVE_NOTES "/%s", root, id);
    TRY(read_note(opened));
    if (!opened->folder && wanted)
        TRY(claim_folder(opened, wanted));
    if (opened->folder && (wanted || *opened->pending_path)) {
        AUTO_FREE char *path = format_string("%s/%s", root, opened->folder);

        TRY(folder_store_open(path, &opened->store));
        TRY(drop_pending(opened));
    }
    *archive = TAKE(opened);
    return NULL;
}

void archive_close(struct archive *archive)
{
    if (archive->store) {
        error_warn(drop_pending(archive));
        store_close(archive->store);
    }
    close_cleanup(&archive->note_file);
    free(archive->root);
    free(archive->note_path);
    free(archive->folder);
    free(archive);
}

void archive_forget(struct archive *archive)
{
    AUTO_FREE char *path = format_string("%s/%s", archive->root, archive->folder);
    AUTO_FREE char *notes = format_string("%s/" ARCHIVE_NOTES, archive->root);

    unlink(archive->note_path);
    rmdir(notes);
    rmdir(path);
}

DEFINE_CLEANUP(DIR *, closedir)

struct error *archives_recover(const char *root)
{
    AUTO_FREE char *path = format_string("%s/" ARCHIVE_NOTES, root);

    TRY(make_folders(path, 0770));

    AUTO(closedir) DIR *listing = access(path, W_OK) == 0 ? opendir(path) : NULL;

    if (!listing)
        return error_system(errno, "Cannot use %s", path);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        AUTO(archive_close) struct archive *archive = NULL;
        AUTO(error_free)
        struct error *error =
            entry->d_name[0] == '.' ? NULL : archive_open(root, entry->d_name, NULL, &archive);

        /* A note that is locked belongs to another relay with the same output folder. */
        if (error && error->number != EWOULDBLOCK)
            error_print(error, "Warning");
    }
    rmdir(path);
    return NULL;
}

struct error *archive_restore(struct archive *archive)
{
    AUTO_FREE char *path = format_string("%s/%s", archive->root, archive->folder);
    struct stat note;

    if (access(path, F_OK) != 0 && errno == ENOENT) {
        archive->has_lost_packets |= archive->has_packets;
        TRY(make_folders(path, 0770));
    }
    if (fstat(archive->note_file, &note) == 0 && note.st_nlink)
        return NULL;
    TRY(take_note(archive));
    return write_note(archive, archive->position, archive->pending_path);
}

/* The sender writes these afresh as each trace ends, so nothing is lost with one. */
static bool is_metadata(const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;

    return strcmp(name + (*name == '.'), "metadata") == 0;
}

struct error *archive_begin_append(struct archive *archive, const char *path, uint64_t offset)
{
    struct store *store = archive->store;
    uint64_t size = store->kind->size(store, path);

    if (!size)
        TRY(archive_restore(archive));
    /* A file that is shorter than its sender thinks was deleted here; it goes on without a hole. */
    if (!is_metadata(path)) {
        archive->has_packets = true;
        archive->has_lost_packets |= size < offset;
    }
    if (size > offset) {
        TRY(store->kind->truncate(store, path, offset));
        size = offset;
    }
    archive->pending_size = size;
    archive->written = 0;
    TRY(write_note(archive, archive->position, path));
    snprintf(archive->pending_path, sizeof archive->pending_path, "%s", path);
    return NULL;
}

struct error *archive_write(struct archive *archive, const char *bytes, size_t size)
{
    TRY(archive->store->kind->append(archive->store, archive->pending_path,
                                     archive->pending_size + archive->written,
                                     &(struct iovec){(void *)bytes, size}, 1));
    archive->written += size;
    return NULL;
}

struct error *archive_commit(struct archive *archive, uint64_t position)
{
    TRY(write_note(archive, position, ""));
    archive->position = position;
    archive->pending_path[0] = '\0';
    return NULL;
}
