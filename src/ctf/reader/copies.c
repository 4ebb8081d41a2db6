#include "ctf/reader/copies.h"

#include "base/starts_with.h"
#include "ctf/compressed/plain_view.h"
#include "ctf/packet.h"

#include <dirent.h>
#include <endian.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/stat.h>

#define INDEX_MAGIC 0xc1f1dcc1

enum {
    SAMPLE_SIZE = 4096,
};

/* The start of a regular file, which for a compressed stream is that of its plain form. */
struct file_sample {
    uint64_t file_size;
    size_t size;
    uint8_t bytes[SAMPLE_SIZE];
};

static const struct archive_format {
    size_t offset;
    const char *magic, *command; /* the latter for one file that is not a tar archive */
} archive_formats[] = {
    {0, "\x1f\x8b", "gunzip"}, {0, "\x28\xb5\x2f\xfd", "unzstd"}, {0, "\xfd\x37zXZ", "unxz"},
    {0, "BZh", "bunzip2"},     {0, "\x04\x22\x4d\x18", "unlz4"},  {0, "PK\x03\x04", "unzip"},
    {0, "7z\xbc\xaf", "7z x"}, {0, "Rar!\x1a", "unrar x"},        {257, "ustar", "tar -xf"},
};

static bool read_sample(const char *path, struct file_sample *sample)
{
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;

    if (file < 0 || fstat(file, &status) != 0 || !S_ISREG(status.st_mode))
        return false;

    const ssize_t size = plain_file_start(file, sample->bytes, sizeof sample->bytes);

    sample->file_size = plain_file_size(path, status.st_size);
    sample->size = MAX(size, 0);
    return size >= 0;
}

bool is_named_like_stream(const char *name)
{
    const char *number = strrchr(name, '_');

    if (number && number[1] && !number[1 + strspn(number + 1, "0123456789")])
        return true;
    return !strpbrk(name, " .~#:") && (strstr(name, "stream") || starts_with(name, "chan"));
}

bool is_named_like_litter(const char *name)
{
    static const char *const patterns[] = {
        "README*", "NOTES*", "metadata?*", "*~",    "#*#",   "*:*",  "*.bak",  "*.orig",
        "*.tmp",   "*.txt",  "*.md",       "*.log", "*.ini", "*.db", "*.json", "*.html",
        "*.csv",   "*.pdf",  "*.png",      "*.jpg", "*.sh",  "*.py", "*SUMS",  "Icon\r",
    };

    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        if (fnmatch(patterns[i], name, FNM_CASEFOLD) == 0)
            return true;
    }
    return false;
}

struct error *copies_explain_archive(const char *path)
{
    struct file_sample sample;

    if (!read_sample(path, &sample))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(archive_formats); i++) {
        const struct archive_format *format = &archive_formats[i];
        const size_t length = strlen(format->magic);
        const bool is_tar =
            strstr(basename(path), ".tar") || !fnmatch("*.t[gxbz]*", basename(path), 0);

        if (sample.size >= format->offset + length &&
            memcmp(sample.bytes + format->offset, format->magic, length) == 0)
            return error_remedy(error_new("%s is an archive, which Sillage does not read", path),
                                "Unpack it first, with `%s`.",
                                is_tar ? "tar -xf" : format->command);
    }
    return NULL;
}

struct error *copies_explain_orphan(const char *path)
{
    struct file_sample sample;
    uint32_t magic;

    if (!is_named_like_stream(basename(path)) || !read_sample(path, &sample) ||
        sample.size < sizeof magic)
        return NULL;
    memcpy(&magic, sample.bytes, sizeof magic);
    if (le32toh(magic) != CTF_PACKET_MAGIC && be32toh(magic) != CTF_PACKET_MAGIC)
        return NULL;
    return error_remedy(error_new("%.*s has streams but no file `metadata`, so they cannot be read",
                                  (int)(basename(path) - 1 - path), path),
                        "Copy the whole folder again, or unpack `metadata` if it is compressed.");
}

/* Whether the second is the first with something added, as "x (1)", "x.bak" or "Copy of x" is. */
static bool is_variant_of(const char *original, const char *name)
{
    const char *found = strstr(name, original);

    return found && strlen(name) > strlen(original) && strchr(" .~(#-", found[strlen(original)]);
}

/* Gives the name to drop, or NULL if the files differ from the start. */
static char **shorter_duplicate(const char *folder, char **original, char **variant)
{
    AUTO_FREE char *original_path = format_string("%s/%s", folder, *original);
    AUTO_FREE char *variant_path = format_string("%s/%s", folder, *variant);
    struct file_sample first, second;

    if (!read_sample(original_path, &first) || !read_sample(variant_path, &second) || !first.size ||
        memcmp(first.bytes, second.bytes, MIN(first.size, second.size)) != 0)
        return NULL;
    return first.file_size < second.file_size ? original : variant;
}

static void warn_if_compressed(const char *folder, const char *name, warning_vector *warnings)
{
    const char *extension = strrchr(name, '.');
    AUTO_FREE char *stem = extension ? copy_bytes(name, extension - name) : NULL;
    AUTO_FREE char *path = format_string("%s/%s", folder, name);
    struct error *warning =
        stem && is_named_like_stream(stem) ? copies_explain_archive(path) : NULL;

    if (warning)
        *VECTOR_ADD(warnings) = warning;
}

void copies_drop_duplicates(const char *folder, string_vector *names, warning_vector *warnings)
{
    VECTOR_FOR_EACH(name, names) {
        bool has_original = false;

        if (!*name || (is_named_like_stream(*name) && !strchr(*name, ' ')) ||
            !strpbrk(*name, " .~(#-"))
            continue;
        VECTOR_FOR_EACH(other, names) {
            if (!*name || !*other || !is_variant_of(*other, *name))
                continue;

            char **dropped = shorter_duplicate(folder, other, name);

            has_original = true;
            if (dropped)
                free(TAKE(*dropped));
        }
        if (!has_original && warnings)
            warn_if_compressed(folder, *name, warnings);
    }
}

/* Where the last packet that an index lists ends, or 0. All of its numbers are big-endian. */
static uint64_t indexed_size(int folder, const char *name)
{
    AUTO_CLOSE int file = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct {
        uint32_t magic, major, minor, entry_size;
    } header;
    struct {
        uint64_t offset, bits;
    } last;
    struct stat status;

    if (file < 0 || fstat(file, &status) != 0 ||
        read(file, &header, sizeof header) != sizeof header ||
        be32toh(header.magic) != INDEX_MAGIC || be32toh(header.entry_size) < sizeof last)
        return 0;

    const uint64_t entry_size = be32toh(header.entry_size);
    const uint64_t count = (status.st_size - sizeof header) / entry_size;

    if (!count ||
        pread(file, &last, sizeof last, sizeof header + (count - 1) * entry_size) != sizeof last)
        return 0;
    return be64toh(last.offset) + be64toh(last.bits) / 8;
}

DEFINE_CLEANUP(DIR *, closedir)

void copies_check_index(const char *folder, warning_vector *warnings)
{
    static const char extension[] = ".idx";
    AUTO_FREE char *index_path = format_string("%s/index", folder);
    AUTO(closedir) DIR *index = opendir(index_path);

    for (const struct dirent *entry; index && (entry = readdir(index));) {
        if (fnmatch("*_[0-9]*.idx", entry->d_name, FNM_PERIOD) != 0)
            continue;

        AUTO_FREE char *path = format_string(
            "%s/%.*s", folder, (int)(strlen(entry->d_name) - strlen(extension)), entry->d_name);
        /* In this order, because LTTng writes a packet before its entry. */
        const uint64_t expected =
            is_named_like_stream(basename(path)) ? indexed_size(dirfd(index), entry->d_name) : 0;
        struct stat status = {0};

        if (stat(path, &status) != 0 && errno != ENOENT)
            continue;

        const uint64_t size = plain_file_size(path, status.st_size);
        if (size >= expected)
            continue;
        *VECTOR_ADD(warnings) = error_remedy(error_new("%s is missing %" PRIu64 " of the %" PRIu64
                                                       " bytes that its index lists",
                                                       path, expected - size, expected),
                                             "Copy the file again.");
    }
}
