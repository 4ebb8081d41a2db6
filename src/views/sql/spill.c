#include "views/sql/spill.h"

#include <fcntl.h>

/* Where SQLite puts its own. /tmp may be memory. */
static const char *folder(void)
{
    return getenv("SQLITE_TMPDIR") ?: getenv("TMPDIR") ?: "/var/tmp";
}

static struct error *failure(int number)
{
    return error_remedy(error_system(number, "Cannot keep a temporary file in %s", folder()),
                        "Set TMPDIR to a folder that has room.");
}

struct error *spill_append(struct spill *spill, const void *bytes, size_t size)
{
    if (!spill->descriptor) {
        AUTO_FREE char *path = format_string("%s/sillage-XXXXXX", folder());
        const int descriptor = mkostemp(path, O_CLOEXEC);

        if (descriptor < 0)
            return failure(errno);
        unlink(path);
        /* One more than it is, so that 0 means none. */
        spill->descriptor = descriptor + 1;
    }
    for (size_t done = 0; done < size;) {
        const ssize_t count = write(spill->descriptor - 1, (const char *)bytes + done, size - done);

        if (count < 0)
            return failure(errno);
        done += count;
        spill->size += count;
    }
    return NULL;
}

struct error *spill_read(const struct spill *spill, uint64_t offset, void *bytes, size_t size)
{
    const ssize_t count = pread(spill->descriptor - 1, bytes, size, (off_t)offset);

    return count == (ssize_t)size ? NULL : failure(count < 0 ? errno : EIO);
}

void spill_close(struct spill *spill)
{
    if (spill->descriptor)
        close(spill->descriptor - 1);
    *spill = (struct spill){0};
}
