#include "ctf/reader/markers.h"

#include "ctf/compressed/plain_view.h"
#include "ctf/folder_names.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
    MOST_NAMED_FILES = 8,
    /* Each line takes tens of bytes, and a stream adds one when it begins and when it stops. */
    MOST_LIST_BYTES = 64 << 20,
};

struct marked_file {
    char *name;
    uint64_t size;
};

typedef VECTOR(struct marked_file) listed_file_vector;

bool markers_check_recording(const char *folder, warning_vector *warnings)
{
    AUTO_FREE char *recording = format_string("%s/" CTF_RECORDING_MARK, folder);
    AUTO_FREE char *killed = format_string("%s/" CTF_KILLED_MARK, folder);
    AUTO_CLOSE int mark = open(recording, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct flock lock = {.l_type = F_RDLCK};
    struct stat status;

    if (mark >= 0 && fcntl(mark, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK) {
        *VECTOR_ADD(warnings) = error_new(
            "The recording in %s is still running. This is its trace as of a moment ago", folder);
        return true;
    }
    /* The recording may have ended since the mark was opened. */
    if (mark >= 0 && stat(recording, &status) == 0)
        *VECTOR_ADD(warnings) = error_new(
            "The recording in %s was never finished, so its last events may be missing. It was "
            "copied while it ran, or all of its processes were killed",
            folder);
    else if (access(killed, F_OK) == 0)
        *VECTOR_ADD(warnings) = error_new(
            "The recording in %s ends where `record` was killed. Nothing before that is missing "
            "uncounted, but the command may have run on",
            folder);
    return false;
}

bool markers_check_enclosing_recording(const char *folder, warning_vector *warnings)
{
    AUTO_FREE char *path = realpath(folder, NULL);

    for (char *slash; path && (slash = strrchr(path, '/'));) {
        *slash = 0;
        if (strcmp(slash + 1, CTF_USER_FOLDER) == 0 || strcmp(slash + 1, CTF_KERNEL_FOLDER) == 0 ||
            strcmp(slash + 1, CTF_SAMPLES_FOLDER) == 0)
            return markers_check_recording(path, warnings);
    }
    return false;
}

static void read_list(const char *folder, listed_file_vector *files)
{
    AUTO_FREE char *path = format_string("%s/" CTF_STREAM_LIST, folder);
    struct stat status;
    FILE *list =
        stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size <= MOST_LIST_BYTES
            ? fopen(path, "re")
            : NULL;

    if (!list)
        return;
    for (char line[NAME_MAX + 32]; fgets(line, sizeof line, list);) {
        char *name;
        const uint64_t size = strtoull(line, &name, 10);
        const size_t length = strcspn(name, "/\r\n");

        if (name != line && *name == ' ' && length > 1 && name[length] && name[length] != '/')
            *VECTOR_ADD(files) = (struct marked_file){copy_bytes(name + 1, length - 1), size};
    }
    fclose(list);
}

/* Of the lines of one file, the largest comes first. */
static int compare_listed(const void *left_file, const void *right_file)
{
    const struct marked_file *left = left_file, *right = right_file;

    return strverscmp(left->name, right->name)
               ?: (left->size < right->size) - (left->size > right->size);
}

/* An empty file is told of when it is read, as it is in a trace that has no list. */
static struct error *explain_gap(const char *folder, const struct marked_file *file)
{
    AUTO_FREE char *path = format_string("%s/%s", folder, file->name);
    struct stat status;

    if (stat(path, &status) != 0)
        return errno == ENOENT ? error_new("%s is missing, with its events", path) : NULL;

    const uint64_t size = file->size ? plain_file_size(path, status.st_size) : 0;
    if (!status.st_size || size >= file->size)
        return NULL;
    return error_new("%s is missing the last %" PRIu64 " of its %" PRIu64 " bytes", path,
                     file->size - size, file->size);
}

void markers_check_streams(const char *folder, warning_vector *warnings)
{
    listed_file_vector files = {0};
    size_t gaps = 0;

    read_list(folder, &files);
    if (files.count)
        qsort(files.items, files.count, sizeof *files.items, compare_listed);
    VECTOR_FOR_EACH(file, &files) {
        if (file > files.items && strcmp(file->name, file[-1].name) == 0)
            continue;

        AUTO(error_free) struct error *gap = explain_gap(folder, file);
        if (gap && gaps++ < MOST_NAMED_FILES)
            *VECTOR_ADD(warnings) = error_remedy(TAKE(gap), "Copy the file again.");
    }
    if (gaps > MOST_NAMED_FILES)
        *VECTOR_ADD(warnings) = error_new("%zu more files in %s are missing or cut short",
                                          gaps - MOST_NAMED_FILES, folder);
    VECTOR_FOR_EACH(file, &files)
        free(file->name);
    VECTOR_FREE(&files);
}
