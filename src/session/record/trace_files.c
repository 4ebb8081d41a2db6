#include "session/record/trace_files.h"

#include "analysis/symbols/table.h"
#include "analysis/symbols/thread_names.h"
#include "base/starts_with.h"
#include "ctf/compressed/piece.h"
#include "ctf/dialect.h"
#include "session/store/store.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <fts.h>
#include <libgen.h>
#include <stdio.h>

#define NUMBER "+([0-9])"
#define SAVES CTF_SAVES_FOLDER "?(/" NUMBER ")"
#define RECORDING "?(" CTF_SAVES_FOLDER "/" NUMBER "/)"
#define SYMBOLS RECORDING CTF_SYMBOLS_FOLDER
/* A folder that may hold `metadata` and streams. */
#define CTF_FOLDER \
    RECORDING "@(" CTF_KERNEL_FOLDER "|" CTF_SAMPLES_FOLDER "|" CTF_USER_FOLDER ")?(/*)"

/* LTTng's, whose folders may be replaced too. */
#define INDEX_MAGIC 0xC1F1DCC1

struct file_start {
    char bytes[32];
    ssize_t size;
};

static bool matches(const char *pattern, const char *path)
{
    return fnmatch(pattern, path, FNM_EXTMATCH) == 0;
}

static struct file_start read_start(const char *path)
{
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct file_start start = {"", -1};

    if (file >= 0)
        start.size = read(file, start.bytes, sizeof start.bytes - 1);
    return start;
}

static bool has_magic(const struct file_start *start, uint32_t magic)
{
    uint32_t word;

    memcpy(&word, start->bytes, sizeof word);
    return start->size >= 0 && (word == magic || word == __builtin_bswap32(magic));
}

static bool is_beside_metadata(const char *path)
{
    AUTO_FREE char *metadata =
        format_string("%.*s/metadata", (int)(strrchr(path, '/') - path), path);
    const struct file_start start = read_start(metadata);

    return metadata_has_signature(start.bytes);
}

static bool is_part_of_trace(const char *path, const char *relative)
{
    if (!strchr(relative, '/'))
        return matches("@(" CTF_KILLED_MARK "|" CTF_FINISHED_MARK ")", relative);

    const struct file_start start = read_start(path);
    if (matches(CTF_FOLDER "/?(.)metadata", relative))
        return metadata_has_signature(start.bytes) || !start.size;
    if (matches(CTF_FOLDER "/@(" CTF_STREAM_LIST "|" CTF_STACK_LIST "|" THREAD_NAMES_FILE
                           "|" CTF_ABANDONED_MARK ")",
                relative))
        return true;
    if (matches(CTF_FOLDER "/index/*.idx", relative))
        return has_magic(&start, INDEX_MAGIC);
    /* A crash of the machine can leave a stream empty, or filled with zeros. */
    if (matches(CTF_FOLDER "/*_" NUMBER "?(." NUMBER ")", relative))
        return has_magic(&start, CTF_PACKET_MAGIC) ||
               piece_has_magic(start.bytes, sizeof start.bytes) ||
               (has_magic(&start, 0) && is_beside_metadata(path));
    return matches(SYMBOLS "/?(path-)+([0-9a-f])", relative) &&
           starts_with(start.bytes, SYMBOL_TABLE_MAGIC);
}

/* Of something that is neither a folder nor part of a trace. */
static bool is_in_the_way(const char *relative)
{
    return matches("@(" SAVES "|" SYMBOLS ")", relative) ||
           matches(RECORDING "@(" CTF_KERNEL_FOLDER "|" CTF_SAMPLES_FOLDER ")?(/metadata)",
                   relative) ||
           matches(RECORDING "@(" CTF_USER_FOLDER "|" CTF_PER_CONTAINER_FOLDER ")", relative) ||
           matches(RECORDING CTF_PER_USER_FOLDER "?(/" NUMBER "?(/" NUMBER "-bit?(/metadata)))",
                   relative);
}

DEFINE_CLEANUP(FTS *, fts_close)

struct error *trace_files_find(const char *folder, string_vector *paths, char **obstacle)
{
    AUTO(fts_close)
    FTS *walk = fts_open((char *[]){(char *)folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);

    if (!walk)
        return error_system(errno, "Cannot read %s", folder);
    for (FTSENT *entry; (entry = fts_read(walk));) {
        if (entry->fts_level == FTS_ROOTLEVEL || entry->fts_info == FTS_DP)
            continue;

        const char *relative = entry->fts_path + strlen(folder);
        relative += *relative == '/';
        if (entry->fts_info == FTS_D) {
            if (!matches("@(" CTF_FOLDER "|" SYMBOLS "|" SAVES ")", relative))
                fts_set(walk, entry, FTS_SKIP);
        } else if (entry->fts_info == FTS_F && is_part_of_trace(entry->fts_path, relative)) {
            *VECTOR_ADD(paths) = copy_string(relative);
        } else if (obstacle && !*obstacle && is_in_the_way(relative)) {
            *obstacle = copy_string(relative);
        }
    }
    return NULL;
}

static void remove_empty_parents(const char *folder, const char *relative)
{
    AUTO_FREE char *path = format_string("%s/%s", folder, relative);

    for (char *slash; (slash = strrchr(path, '/')) > path + strlen(folder);) {
        *slash = 0;
        if (rmdir(path) != 0)
            return;
    }
}

/* With no `to`, removes them. */
struct error *trace_files_move(const char *from, const char *to)
{
    AUTO_STRINGS string_vector paths = {0};

    TRY(trace_files_find(from, &paths, NULL));
    VECTOR_FOR_EACH(relative, &paths) {
        AUTO_FREE char *source = format_string("%s/%s", from, *relative);
        AUTO_FREE char *target = to ? format_string("%s/%s", to, *relative) : NULL;
        AUTO_FREE char *parent = copy_string(target);

        if (to)
            TRY(make_folders(dirname(parent), 0770));
        if ((to ? rename(source, target) : unlink(source)) != 0)
            return error_system(errno, "Cannot %s %s", to ? "move" : "remove", source);
        remove_empty_parents(from, *relative);
    }
    return NULL;
}

struct error *trace_files_remove(const char *from)
{
    return trace_files_move(from, NULL);
}
