#include "shared/static_program.h"

#include "base/starts_with.h"
#include "shared/loader_calls.h"

#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Linkers put the loader's name among the first few. */
    SEGMENTS_TO_LOOK_AT = 16
};

/* The dynamic loader has no loader either, and does take preloads when it is run by its name. */
bool file_is_static_program(const char *path)
{
    const char *const slash = strrchr(path, '/'), *const name = slash ? slash + 1 : path;
    const int file = loader_open(path, O_NONBLOCK | O_NOCTTY);
    struct {
        ElfW(Ehdr) header;
        ElfW(Phdr) segments[SEGMENTS_TO_LOOK_AT];
    } start;

    if (file < 0)
        return false;

    bool is_static = loader_read(file, &start, sizeof start) == sizeof start &&
                     memcmp(start.header.e_ident, ELFMAG, SELFMAG) == 0 &&
                     start.header.e_phoff == sizeof start.header &&
                     start.header.e_phnum <= SEGMENTS_TO_LOOK_AT && !starts_with(name, "ld-") &&
                     !starts_with(name, "ld.so");
    loader_close(file);
    for (size_t index = 0; is_static && index < start.header.e_phnum; index++)
        is_static = start.segments[index].p_type != PT_INTERP;
    return is_static;
}

bool command_is_static_program(const char *command)
{
    const size_t size = strlen(command) + 1;
    char path[2 * NAME_MAX];

    if (strchr(command, '/'))
        return file_is_static_program(command);
    for (const char *folder = secure_getenv("PATH") ?: "/bin:/usr/bin"; *folder;) {
        const size_t length = strcspn(folder, ":");

        if (length + 1 + size <= sizeof path) {
            memcpy(mempcpy(mempcpy(path, folder, length), "/", length ? 1 : 0), command, size);
            if (access(path, X_OK) == 0)
                return file_is_static_program(path);
        }
        folder += length + (folder[length] == ':');
    }
    return false;
}
