#include "sources/kernel/tracefs.h"

#include "base/buffer.h"
#include "config/refusal.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

static struct error *explain_absence(void)
{
    AUTO_FREE char *known = tracefs_read(AT_FDCWD, "/proc/filesystems");

    if (known && !strstr(known, "\ttracefs\n"))
        return error_remedy(error_new("This kernel has no tracefs, so it cannot be traced"),
                            "Boot a kernel that was built with CONFIG_FTRACE.");
    return error_remedy(error_new("tracefs is not mounted at " TRACEFS_PATH),
                        "As root, run `mount -t tracefs nodev " TRACEFS_PATH "`.");
}

struct error *tracefs_open(int *root)
{
    struct statfs mounted;

    if (statfs(TRACEFS_PATH, &mounted) || mounted.f_type != TRACEFS_MAGIC)
        return error_code(explain_absence(), REFUSED_NO_KERNEL);
    if (faccessat(AT_FDCWD, TRACEFS_PATH "/instances", W_OK, AT_EACCESS)) {
        const char *remedy = errno == EROFS ? "Mount it for writing."
                                            : "Trace the kernel as root, for instance with sudo. "
                                              "User-space tracing needs no privilege.";
        struct error *error = error_system(errno, "Cannot trace the kernel through " TRACEFS_PATH);

        return error_code(error_remedy(error, "%s", remedy), REFUSED_NO_KERNEL);
    }
    *root = open(TRACEFS_PATH, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return *root < 0 ? error_system(errno, "Cannot open " TRACEFS_PATH) : NULL;
}

char *tracefs_read(int directory, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    AUTO_FREE char *path = vformat_string(format, arguments);
    va_end(arguments);

    AUTO_CLOSE int file = openat(directory, path, O_RDONLY | O_CLOEXEC);
    AUTO_BUFFER struct buffer text = {0};
    char chunk[4096];
    ssize_t size;

    if (file < 0)
        return NULL;
    while ((size = TEMP_FAILURE_RETRY(read(file, chunk, sizeof chunk))) > 0)
        buffer_append(&text, chunk, size);
    return size < 0 ? NULL : buffer_take(&text);
}

int tracefs_write(int directory, const char *file, const char *text)
{
    AUTO_CLOSE int descriptor = openat(directory, file, O_WRONLY | O_APPEND | O_CLOEXEC);

    if (descriptor < 0)
        return errno;
    for (size_t left = strlen(text); left;) {
        const ssize_t size = TEMP_FAILURE_RETRY(write(descriptor, text, left));

        if (size <= 0)
            return size ? errno : EIO;
        text += size;
        left -= size;
    }
    return 0;
}

struct error *tracefs_set(int directory, const char *file, const char *text)
{
    const int number = tracefs_write(directory, file, text);

    return number ? error_system(number, "The kernel refused `%.200s` for its tracing file %s",
                                 text, file)
                  : NULL;
}

bool tracefs_has(int directory, const char *file)
{
    return faccessat(directory, file, F_OK, 0) == 0;
}
