#include "stream/relay/note.h"

#include <dirent.h>
#include <fcntl.h>

DEFINE_CLEANUP(DIR *, closedir)

static void list_below(const char *root, string_vector *folders)
{
    AUTO_FREE char *notes = format_string("%s/" ARCHIVE_NOTES, root);
    AUTO(closedir) DIR *listing = opendir(notes);

    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        AUTO_CLOSE int file =
            openat(dirfd(listing), entry->d_name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        struct note note;

        if (file >= 0 && read(file, &note, sizeof note) == sizeof note &&
            note.version == NOTE_VERSION)
            *VECTOR_ADD(folders) =
                format_string("%s/%.*s", root, (int)sizeof note.folder, note.folder);
    }
}

void relay_notes_list_folders(const char *path, string_vector *folders)
{
    AUTO_FREE char *root = copy_string(path);

    for (char *slash; (slash = strrchr(root, '/'));) {
        *slash = 0;
        list_below(root, folders);
    }
}
