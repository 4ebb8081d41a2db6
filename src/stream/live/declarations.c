#include "stream/live/declarations.h"

#include "base/hash.h"
#include "base/starts_with.h"
#include "ctf/compressed/notice.h"
#include "ctf/dialect.h"
#include "stream/live/cursor.h"

#include <sys/param.h>
#include <sys/stat.h>

enum {
    WINDOW_SIZE = 1 << 20,
    MAX_FILE_SIZE = 64 << 20,
};

void declarations_free(struct declarations *declarations)
{
    free(declarations->folder);
    map_free(&declarations->sent);
}

void declarations_locate(struct declarations *declarations, const char *stream_path)
{
    const char *slash = strrchr(stream_path, '/');
    AUTO_FREE char *old = declarations->folder;

    declarations->folder = copy_bytes(stream_path, slash ? slash - stream_path : 0);
    if (old && strcmp(old, declarations->folder) != 0)
        declarations->offset = 0;
}

/* Opens the file and gives how much of it, in whole declarations, has not been read. */
static uint64_t open_unread(struct declarations *declarations, const struct broadcast *broadcast,
                            int *file)
{
    const char *folder = declarations->folder;
    AUTO_FREE char *path = format_string("%s%smetadata", folder, *folder ? "/" : "");
    struct stat status;

    if (declarations->epoch != broadcast->metadata_epoch)
        declarations->offset = 0;
    declarations->epoch = broadcast->metadata_epoch;
    *file = broadcast_open_file(broadcast, path);
    if (*file < 0 || fstat(*file, &status) != 0)
        return 0;

    bool busy = broadcast->busy_path && strcmp(broadcast->busy_path, path) == 0;
    uint64_t size = MIN(busy ? broadcast->busy_size : (uint64_t)status.st_size, MAX_FILE_SIZE);

    return size - MIN(size, declarations->offset);
}

/* Up to the semicolon that ends it, or in CTF 2 the end of its line. 0 if the text ends first. */
static size_t declaration_size(const char *text, size_t size)
{
    bool quoted = false;

    if (size && *text == CTF_2_RECORD_SEPARATOR) {
        const char *end = memchr(text, '\n', size);

        return end ? end + 1 - text : 0;
    }
    for (size_t at = 0, depth = 0; at < size; at++) {
        if (quoted && text[at] == '\\')
            at++;
        else if (text[at] == '"')
            quoted = !quoted;
        else if (!quoted && (text[at] == '{' || text[at] == '}'))
            depth += text[at] == '{' ? 1 : -1;
        else if (!quoted && !depth && text[at] == ';')
            return at + 1;
    }
    return 0;
}

static bool declares_class(const char *text)
{
    return starts_with(text, "stream") || starts_with(text, "event") ||
           starts_with(text, "\x1e{\"type\":\"data-stream-class\"") ||
           starts_with(text, "\x1e{\"type\":\"event-record-class\"");
}

static bool is_new(struct declarations *declarations, const char *text, size_t size)
{
    size_t blank = strspn(text, " \t\n");
    uint64_t hash = hash_bytes(text + blank, size - blank);

    /* All else is the preamble, which comes first. A later copy may have another clock offset. */
    if (!declares_class(text + blank))
        return !declarations->sent.count;
    if (map_get(&declarations->sent, hash))
        return false;
    map_set(&declarations->sent, hash, 1);
    return true;
}

void declarations_take(struct declarations *declarations, const struct broadcast *broadcast,
                       struct buffer *text)
{
    AUTO_CLOSE int file = -1;
    uint64_t unread = open_unread(declarations, broadcast, &file);

    while (unread && !text->size) {
        size_t size = MIN(unread, WINDOW_SIZE), at = 0;
        AUTO_FREE char *window = allocate(size + 1, 1);

        if (pread(file, window, size, declarations->offset) != (ssize_t)size)
            return;
        for (size_t length; (length = declaration_size(window + at, size - at)); at += length)
            if (is_new(declarations, window + at, length))
                buffer_append(text, window + at, length);
        /* The rest is blank at the end of the file, and elsewhere starts the next window. */
        at = size == unread || !at ? size : at;
        declarations->offset += at;
        unread -= at;
    }
    /* Viewers get plain packets. */
    set_compression_notice(text, false);
}
