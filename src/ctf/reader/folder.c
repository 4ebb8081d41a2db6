/* Traces on disk. No descriptor stays open, so a trace may have any number of files. */
#include "base/starts_with.h"
#include "ctf/compressed/plain_view.h"
#include "ctf/packet.h"
#include "ctf/reader/markers.h"
#include "ctf/reader/source.h"

#include <dirent.h>
#include <fcntl.h>
#include <fts.h>
#include <search.h>
#include <sys/stat.h>

enum {
    POLL_MICROSECONDS = 100000,
    MICROSECONDS_A_FILE = 50, /* so that looking over many hosts' files leaves time to read them */
};

/* Rotation moves files and reuses their names, and inodes are reused too. */
struct file_identity {
    uint64_t device, inode, birth_seconds, birth_nanoseconds;
};

struct folder_file {
    struct source_file file;
    struct file_identity identity;
    uint64_t stored_size;   /* when it was last looked into */
    struct plain_view view; /* if it is compressed */
    struct error *failure;  /* to make that, which waits for whoever reads the file */
};

struct folder_source {
    struct byte_source source;
    string_vector paths;
    bool follow;
    bool is_first_look;
    void *known; /* a search tree of the files */
    struct piece_expander expander;
};

static int compare_files(const void *left_file, const void *right_file)
{
    const struct folder_file *left = left_file, *right = right_file;

    return memcmp(&left->identity, &right->identity, sizeof left->identity);
}

/* False unless it is a regular file. */
static bool identify(int descriptor, const char *path, struct file_identity *identity,
                     uint64_t *size)
{
    struct statx status = {0};

    if (statx(descriptor, path, AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &status) != 0)
        return false;
    *identity =
        (struct file_identity){(uint64_t)status.stx_dev_major << 32 | status.stx_dev_minor,
                               status.stx_ino, status.stx_btime.tv_sec, status.stx_btime.tv_nsec};
    *size = status.stx_size;
    return S_ISREG(status.stx_mode);
}

/* Gives -1, with errno ENOENT if the file has gone or its name is another's now. */
static int open_again(const struct folder_file *file)
{
    const int descriptor = open(file->file.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct folder_file opened;

    if (descriptor < 0 || (identify(descriptor, "", &opened.identity, &opened.stored_size) &&
                           compare_files(&opened, file) == 0))
        return descriptor;
    close(descriptor);
    errno = ENOENT;
    return -1;
}

/* A stream's first bytes say whether it is compressed, so until it has those it counts as empty. */
static void note_size(struct folder_file *file, uint64_t size, bool may_grow)
{
    const bool is_plain = file->stored_size >= PIECE_MAGIC_SIZE && !file->file.is_compressed;

    if (!file->file.metadata || is_plain || size < PIECE_MAGIC_SIZE) {
        file->file.size = file->file.metadata && !is_plain && may_grow ? 0 : size;
        return;
    }
    if (size == file->stored_size)
        return;

    AUTO_CLOSE int descriptor = open_again(file);
    if (descriptor < 0 && errno == ENOENT)
        return;
    file->stored_size = size;
    file->file.is_compressed = file->file.is_compressed || file_is_compressed(descriptor);
    if (file->file.is_compressed && !file->failure)
        file->failure = plain_view_update(&file->view, descriptor, size);
    file->file.size = file->file.is_compressed ? file->view.size + !!file->failure : size;
}

static const struct source_file *note_file(struct folder_source *folders, const char *folder,
                                           const char *name, const struct source_file *metadata)
{
    AUTO_FREE char *path = format_string("%s/%s", folder, name);
    AUTO_FREE struct folder_file *seen = NEW(struct folder_file);
    uint64_t size;

    if (!identify(AT_FDCWD, path, &seen->identity, &size))
        return NULL;

    struct folder_file *file =
        *(struct folder_file **)tsearch(seen, &folders->known, compare_files);
    if (file == seen) {
        file->file.metadata = metadata;
        *VECTOR_ADD(&folders->source.files) = &TAKE(seen)->file;
    }
    if (!metadata) {
        AUTO_FREE char *mark = format_string("%s/" CTF_ABANDONED_MARK, folder);

        file->file.is_abandoned = access(mark, F_OK) == 0;
    }
    free(file->file.path);
    file->file.path = TAKE(path);
    note_size(file, size, folders->follow);
    return &file->file;
}

static int is_stream_name(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && strcmp(entry->d_name, "metadata") != 0;
}

static struct error *note_streams(struct folder_source *folders, const char *folder,
                                  const struct source_file *metadata)
{
    AUTO_FREE struct dirent **entries = NULL;
    AUTO_STRINGS string_vector names = {0};
    int count = scandir(folder, &entries, is_stream_name, NULL);

    if (count < 0)
        return errno == ENOENT ? NULL : error_system(errno, "Cannot list %s", folder);
    if (folders->is_first_look)
        markers_check_streams(folder, &folders->source.warnings);
    for (int i = 0; i < count; i++) {
        *VECTOR_ADD(&names) = copy_string(entries[i]->d_name);
        free(entries[i]);
    }
    copies_drop_duplicates(folder, &names,
                           folders->is_first_look ? &folders->source.warnings : NULL);
    VECTOR_FOR_EACH(name, &names) {
        if (*name && !note_file(folders, folder, *name, metadata) && folders->is_first_look &&
            strcmp(*name, "index") == 0)
            copies_check_index(folder, &folders->source.warnings);
    }
    /* Writers describe data before they write it, so this size covers the sizes above. */
    note_file(folders, folder, "metadata", NULL);
    return NULL;
}

static int compare_entries(const FTSENT **left, const FTSENT **right)
{
    return strverscmp((*left)->fts_name, (*right)->fts_name);
}

DEFINE_CLEANUP(FTS *, fts_close)

static struct error *refuse_file(const char *path)
{
    return copies_explain_archive(path)
               ?: error_remedy(error_new("%s is a file, and a trace is a folder", path),
                               "Name the folder that holds it.");
}

/* The system's own folders on a removable disk, which their owner alone may read. */
static bool is_system_folder(const char *name)
{
    return name[0] == '.' || !strcmp(name, "lost+found") ||
           !strcmp(name, "System Volume Information");
}

/* A folder's fts_number says that nothing more is to be said of its files. */
static void note_stray_file(struct folder_source *folders, const FTSENT *entry,
                            struct error **archive)
{
    struct error *orphan = copies_explain_orphan(entry->fts_path);

    if (orphan) {
        *VECTOR_ADD(&folders->source.warnings) = orphan;
        entry->fts_parent->fts_number = true;
    } else if (archive && !*archive &&
               (entry->fts_level == 1 || starts_with(entry->fts_name, "metadata."))) {
        *archive = copies_explain_archive(entry->fts_path);
    }
}

/* Whoever follows a trace knows that it is running. */
static void note_recording(struct folder_source *folders, const FTSENT *folder)
{
    struct byte_source *source = &folders->source;

    if (folders->follow)
        return;
    if (folder->fts_level == FTS_ROOTLEVEL)
        source->is_being_written |=
            markers_check_enclosing_recording(folder->fts_path, &source->warnings);
    source->is_being_written |= markers_check_recording(folder->fts_path, &source->warnings);
}

static struct error *note_traces(struct folder_source *folders, char *root)
{
    AUTO(fts_close)
    FTS *walk = fts_open((char *[]){root, NULL}, FTS_LOGICAL | FTS_NOCHDIR, compare_entries);
    AUTO(error_free) struct error *archive = NULL;
    bool found = false;

    if (!walk)
        return error_system(errno, "Cannot read %s", root);
    for (FTSENT *entry; (entry = fts_read(walk));) {
        bool is_root = entry->fts_level == FTS_ROOTLEVEL;

        if (entry->fts_info == FTS_DNR && !is_root && is_system_folder(entry->fts_name))
            continue;
        if (entry->fts_info == FTS_DNR || (entry->fts_info == FTS_NS && is_root))
            return error_system(entry->fts_errno, "Cannot read %s", entry->fts_path);
        if (entry->fts_info == FTS_F && is_root)
            return refuse_file(root);
        if (entry->fts_info == FTS_F && !folders->follow && !entry->fts_parent->fts_number)
            note_stray_file(folders, entry, found ? NULL : &archive);
        if (entry->fts_info != FTS_D)
            continue;
        note_recording(folders, entry);

        const struct source_file *metadata = note_file(folders, entry->fts_path, "metadata", NULL);
        if (metadata) {
            entry->fts_number = found = true;
            TRY(note_streams(folders, entry->fts_path, metadata));
        }
    }
    if (found || folders->follow)
        return NULL;
    if (archive)
        return error_prefix(TAKE(archive), "There is no trace in %s", root);
    return error_remedy(error_new("There is no trace in %s", root),
                        "A trace is a folder with a file named `metadata`. A session writes one "
                        "once it has recorded something.");
}

static struct error *update_folders(struct byte_source *source, bool wait)
{
    struct folder_source *folders = (struct folder_source *)source;

    folders->is_first_look = !wait;
    if (wait)
        usleep(POLL_MICROSECONDS + MICROSECONDS_A_FILE * source->files.count);
    VECTOR_FOR_EACH(path, &folders->paths) {
        struct error *error = note_traces(folders, *path);

        /* What is being followed may be moved or removed in mid-walk. */
        if (error && !(wait && error->number == ENOENT))
            return error;
        error_free(error);
    }
    source->has_ended = !folders->follow;
    return NULL;
}

static struct error *read_file(struct byte_source *source, const struct source_file *file,
                               uint64_t offset, void *bytes, size_t *size)
{
    struct folder_file *own = (struct folder_file *)file;
    AUTO_CLOSE int descriptor = open_again(own);
    const size_t wanted = *size;

    *size = 0;
    if (descriptor < 0)
        return errno == ENOENT ? NULL : error_system(errno, "Cannot open %s", file->path);
    if (own->failure)
        return error_prefix(error_copy(own->failure), "Cannot read %s", file->path);
    if (file->is_compressed) {
        *size = wanted;
        return error_prefix(plain_view_read(&own->view, &((struct folder_source *)source)->expander,
                                            descriptor, offset, bytes, size),
                            "Cannot read %s", file->path);
    }

    ssize_t count = pread(descriptor, bytes, wanted, (off_t)offset);
    if (count < 0)
        return error_system(errno, "Cannot read %s", file->path);
    *size = count;
    return NULL;
}

static size_t head_at(const struct source_file *file, uint64_t offset)
{
    return plain_view_head_at(&((const struct folder_file *)file)->view, offset);
}

static uint64_t gap_end(const struct source_file *file, uint64_t offset)
{
    return plain_view_gap_end(&((const struct folder_file *)file)->view, offset);
}

static void free_file(void *file)
{
    error_free(((struct folder_file *)file)->failure);
    free(((struct source_file *)file)->path);
    free(file);
}

static void close_folders(struct byte_source *source)
{
    struct folder_source *folders = (struct folder_source *)source;

    VECTOR_FOR_EACH(file, &source->files)
        plain_view_free(&((struct folder_file *)*file)->view, &folders->expander);
    expander_free(&folders->expander);
    tdestroy(folders->known, free_file);
    VECTOR_FREE(&source->files);
    string_vector_free(&folders->paths);
    free(folders);
}

struct byte_source *folder_source_new(const string_vector *paths, bool follow)
{
    static const struct source_kind kind = {
        .update = update_folders,
        .read = read_file,
        .head_at = head_at,
        .gap_end = gap_end,
        .close = close_folders,
    };
    struct folder_source *folders = NEW(struct folder_source);

    folders->source.kind = &kind;
    folders->source.complete_until = INT64_MAX;
    folders->follow = follow;
    VECTOR_FOR_EACH(path, paths) {
        size_t length = strlen(*path);

        while (length > 1 && (*path)[length - 1] == '/')
            length--;
        *VECTOR_ADD(&folders->paths) = copy_bytes(*path, length);
    }
    return &folders->source;
}
