#include "session/conversion.h"

#include "ctf/compressed/file_conversion.h"
#include "ctf/compressed/notice.h"
#include "ctf/compressed/plain_view.h"
#include "ctf/dialect.h"
#include "session/store/store.h"

#include <dirent.h>
#include <fcntl.h>
#include <fts.h>
#include <libgen.h>
#include <sys/file.h>
#include <sys/stat.h>

/* One folder, and what is known of the trace in it. */
struct converted_folder {
    struct trace_conversion *conversion;
    const char *from, *to; /* `to` is NULL in place */
    bool is_trace;
    struct decode_plan plan;
};

/* An open file, and what is to become of it. */
struct converted_file {
    const char *path;
    int descriptor;
    struct stat status;
    bool is_converted;
    const struct buffer *new_text; /* or NULL */
};

static struct error *read_all(int file, struct buffer *text)
{
    for (ssize_t got = 1; got; text->size += got) {
        if ((got = pread(file, buffer_reserve(text, BUFSIZ), BUFSIZ, text->size)) < 0)
            return error_system(errno, "Reading failed");
        if (text->size > MOST_METADATA_BYTES)
            return error_new("It is larger than %d MiB", MOST_METADATA_BYTES >> 20);
    }
    text->data[text->size] = 0;
    return NULL;
}

static struct error *copy_plainly(int file, FILE *out)
{
    char bytes[64 << 10];

    for (ssize_t got; (got = read(file, bytes, sizeof bytes));) {
        if (got < 0 || fwrite(bytes, 1, got, out) != (size_t)got)
            return error_system(errno, got < 0 ? "Reading failed" : "Writing failed");
    }
    return NULL;
}

static struct error *write_stream(const struct converted_folder *folder,
                                  const struct converted_file *file, FILE *out)
{
    bool is_whole = true;

    if (folder->conversion->compresses)
        return compress_file(file->descriptor, file->status.st_size, &folder->plan, out);
    TRY(decompress_file(file->descriptor, file->status.st_size, out, &is_whole));
    if (is_whole)
        return NULL;
    if (!folder->to)
        return error_remedy(error_new("It is damaged or cut off"),
                            "Copy it again, or add --output=FOLDER for a plain copy that has "
                            "every whole packet.");
    error_warn(
        error_new("%s is damaged or cut off. Its copy has only the whole packets", file->path));
    return NULL;
}

DEFINE_CLEANUP(FILE *, fclose)

static struct error *write_other_form(const struct converted_folder *folder,
                                      const struct converted_file *file, const char *path)
{
    const int made = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    AUTO(fclose) FILE *out = made < 0 ? NULL : fdopen(made, "w");
    const struct stat *status = &file->status;

    if (!out)
        return error_system(errno, "Cannot create %s", path);
    if (file->new_text)
        fwrite(file->new_text->data, 1, file->new_text->size, out);
    else
        TRY(file->is_converted ? write_stream(folder, file, out)
                               : copy_plainly(file->descriptor, out));
    /* Only root can give a file away, but others may still keep its group. */
    if (!folder->to && fchown(made, status->st_uid, status->st_gid) != 0 &&
        fchown(made, -1, status->st_gid) != 0 && errno != EPERM)
        return error_system(errno, "Cannot set the owner of %s", path);
    fchmod(made, status->st_mode & 0777);
    if (fflush(out) != 0 || ferror(out))
        return error_system(errno, "Writing failed");
    futimens(made, (struct timespec[]){status->st_atim, status->st_mtim});
    if (!folder->to && fsync(made) != 0)
        return error_system(errno, "Writing failed");
    folder->conversion->files += file->is_converted;
    folder->conversion->bytes_before += file->is_converted ? status->st_size : 0;
    folder->conversion->bytes_after += file->is_converted ? ftello(out) : 0;
    return NULL;
}

static struct error *check_unchanged(const struct converted_file *file)
{
    struct stat now;

    if (stat(file->path, &now) == 0 && now.st_ino == file->status.st_ino &&
        now.st_size == file->status.st_size)
        return NULL;
    return error_remedy(error_new("It is being written"),
                        "Wait until its session is rotated or destroyed.");
}

/* What a link leads to is outside what was named, and may be anybody's. */
static struct error *refuse_link(const char *path)
{
    struct stat status;

    if (lstat(path, &status) != 0 || !S_ISLNK(status.st_mode))
        return NULL;
    return error_remedy(error_new("It is a link"),
                        "Name the folder that it leads to, or add --output=FOLDER for a copy.");
}

/* The draft is hidden, so readers pass over one that a kill has left. */
static struct error *replace(const struct converted_folder *folder,
                             const struct converted_file *file)
{
    const char *path = file->path;
    AUTO_FREE char *draft = format_string("%s/.%s.new", folder->from, strrchr(path, '/') + 1);

    TRY(refuse_link(path));
    unlink(draft);

    struct error *error = write_other_form(folder, file, draft) ?: check_unchanged(file);
    if (!error && rename(draft, path) != 0)
        error = error_system(errno, "Cannot replace it");
    if (error)
        unlink(draft);
    return error;
}

static bool needs_converting(const struct converted_folder *folder, const char *name,
                             const struct converted_file *file)
{
    const struct trace_conversion *conversion = folder->conversion;
    uint32_t magic = 0;

    if (!folder->is_trace || *name == '.' ||
        (conversion->wants_file && !conversion->wants_file(conversion->context, file->path)) ||
        file_is_compressed(file->descriptor) == conversion->compresses)
        return false;
    return !conversion->compresses ||
           (pread(file->descriptor, &magic, sizeof magic, 0) > 0 &&
            (magic == CTF_PACKET_MAGIC || magic == __builtin_bswap32(CTF_PACKET_MAGIC)));
}

static struct error *take_file(const struct converted_folder *folder, const char *name,
                               struct converted_file *file)
{
    const struct trace_conversion *conversion = folder->conversion;
    AUTO_FREE char *copy = folder->to ? format_string("%s/%s", folder->to, name) : NULL;
    AUTO_BUFFER struct buffer text = {0};

    if (folder->is_trace && strcmp(name, "metadata") == 0) {
        TRY(read_all(file->descriptor, &text));
        if (!conversion->wants_file && set_compression_notice(&text, conversion->compresses))
            file->new_text = &text;
    } else {
        file->is_converted = needs_converting(folder, name, file);
    }
    if (copy)
        return write_other_form(folder, file, copy);
    return file->is_converted || file->new_text ? replace(folder, file) : NULL;
}

static struct error *convert_file(const struct converted_folder *folder, const char *name)
{
    AUTO_FREE char *path = format_string("%s/%s", folder->from, name);
    struct converted_file file = {.path = path};

    if (stat(path, &file.status) != 0 || !S_ISREG(file.status.st_mode) ||
        (!folder->to && *name == '.'))
        return NULL;

    AUTO_CLOSE int opened = file.descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (opened < 0)
        return error_system(errno, "Cannot open %s", path);
    return error_prefix(take_file(folder, name, &file), "Cannot %s %s",
                        folder->conversion->compresses ? "compress" : "decompress", path);
}

static struct error *read_plan(struct converted_folder *folder)
{
    AUTO_FREE char *path = format_string("%s/metadata", folder->from);
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    AUTO_BUFFER struct buffer text = {0};
    __attribute__((cleanup(metadata_parser_free))) struct metadata_parser parser = {
        .schema = &folder->plan.schema};

    if (file < 0)
        return error_system(errno, "Cannot open %s", path);
    return error_prefix(read_all(file, &text)
                            ?: metadata_parse(&parser, text.data, text.size)
                               ?: plan_update(&folder->plan),
                        "Cannot read %s", path);
}

static int is_not_metadata(const struct dirent *entry)
{
    return strcmp(entry->d_name, "metadata") != 0;
}

/*
 * The metadata has its notice whenever a stream is compressed. A copy takes it last, since it must
 * describe all that a running session has written meanwhile.
 */
static struct error *convert_files(struct converted_folder *folder)
{
    const bool is_metadata_first = folder->conversion->compresses && !folder->to;
    AUTO_FREE struct dirent **entries = NULL;

    if (folder->is_trace && folder->conversion->compresses) {
        TRY(read_plan(folder));
        /* Nothing would stop another viewer from printing compressed bytes as events. */
        folder->is_trace = folder->plan.by_role[ROLE_MAGIC];
        if (!folder->is_trace)
            error_warn(
                error_new("%s stays plain, as its packets have no magic number", folder->from));
    }
    if (is_metadata_first)
        TRY(convert_file(folder, "metadata"));

    const int count = scandir(folder->from, &entries, is_not_metadata, versionsort);
    struct error *error = count < 0 ? error_system(errno, "Cannot list %s", folder->from) : NULL;
    for (int index = 0; index < count; free(entries[index++]))
        error = error ?: convert_file(folder, entries[index]->d_name);
    return error || is_metadata_first ? error : convert_file(folder, "metadata");
}

static bool is_folder(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool holds_trace(const char *folder)
{
    AUTO_FREE char *path = format_string("%s/metadata", folder);
    struct stat status;

    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static struct error *convert_folder(struct trace_conversion *conversion, const char *from,
                                    const char *to)
{
    struct converted_folder folder = {conversion, from, to, .is_trace = holds_trace(from)};
    AUTO_CLOSE int lock = to ? -1 : open(from, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    /* Two would take each other's drafts for leftovers. */
    if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return error_remedy(error_new("Another command is converting %s", from),
                            "Wait until it has ended.");

    struct error *error = convert_files(&folder);
    plan_free(&folder.plan);
    return error;
}

DEFINE_CLEANUP(FTS *, fts_close)

/* Each comes after the one that holds it. A copy has all that readers would find, through links. */
static struct error *list_folders(const char *root, bool is_for_copy, string_vector *folders)
{
    const int links = is_for_copy ? FTS_LOGICAL : FTS_PHYSICAL | FTS_COMFOLLOW;
    AUTO(fts_close) FTS *walk = fts_open((char *[]){(char *)root, NULL}, links | FTS_NOCHDIR, NULL);
    bool has_trace = false;

    if (!walk)
        return error_system(errno, "Cannot read %s", root);
    for (const FTSENT *entry; (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_DNR || (entry->fts_info == FTS_NS && !entry->fts_level))
            return error_system(entry->fts_errno, "Cannot read %s", entry->fts_path);
        if (entry->fts_info == FTS_F && !entry->fts_level)
            return error_remedy(error_new("%s is a file, and a trace is a folder", root),
                                "Name the folder that holds it.");
        if (entry->fts_info == FTS_SL && is_folder(entry->fts_path))
            error_warn(
                error_prefix(refuse_link(entry->fts_path), "%s is left as it is", entry->fts_path));
        if (entry->fts_info != FTS_D)
            continue;

        const bool is_trace = holds_trace(entry->fts_path);
        has_trace |= is_trace;
        if (is_trace || is_for_copy)
            *VECTOR_ADD(folders) = copy_string(entry->fts_path);
    }
    return has_trace ? NULL
                     : error_remedy(error_new("There is no trace in %s", root),
                                    "A trace is a folder with a file named `metadata`.");
}

struct error *convert_in_place(struct trace_conversion *conversion, const char *root)
{
    AUTO_STRINGS string_vector traces = {0};

    TRY(list_folders(root, false, &traces));
    VECTOR_FOR_EACH(trace, &traces) {
        if (conversion->check_idle)
            TRY(conversion->check_idle(conversion->context, *trace));
    }
    VECTOR_FOR_EACH(trace, &traces)
        TRY(convert_folder(conversion, *trace, NULL));
    return NULL;
}

static struct error *fill_copy(struct trace_conversion *conversion, const string_vector *folders,
                               const char *copy)
{
    VECTOR_FOR_EACH(from, folders) {
        AUTO_FREE char *to = format_string("%s/%s", copy, *from + strlen(folders->items[0]));
        struct stat status;

        if (stat(*from, &status) != 0 ||
            (from > folders->items && mkdir(to, status.st_mode | 0700) != 0))
            return error_system(errno, "Cannot copy %s", *from);
        TRY(convert_folder(conversion, *from, to));
    }
    return NULL;
}

struct error *convert_to_copy(struct trace_conversion *conversion, const char *root,
                              const char *copy)
{
    AUTO_STRINGS string_vector folders = {0};
    AUTO_FREE char *draft = format_string("%s.unfinished", copy), *parent = copy_string(copy);

    TRY(list_folders(root, true, &folders));
    /* An empty folder will do. */
    if (rmdir(copy) != 0 && errno != ENOENT)
        return error_remedy(error_new("%s exists already", copy), "Name a new folder.");
    TRY(make_folders(dirname(parent), 0777));
    if (mkdir(draft, 0777) != 0)
        return errno == EEXIST ? error_remedy(error_new("%s is in the way", draft),
                                              "A command that was stopped leaves that. Remove it.")
                               : error_system(errno, "Cannot make %s", draft);

    struct error *error = fill_copy(conversion, &folders, draft);
    if (!error && rename(draft, copy) != 0)
        error = error_system(errno, "Cannot rename %s", draft);
    if (error)
        error_warn(remove_tree(draft));
    return error;
}
