#include "control/time_namespace.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int64_t time_namespace_offset(void)
{
    /* Not libc's open, read and close, which are points of cancellation. */
    const long file =
        syscall(SYS_openat, AT_FDCWD, "/proc/self/timens_offsets", O_RDONLY | O_CLOEXEC);
    char text[128] = "", *rest;

    if (file < 0)
        return 0;
    syscall(SYS_read, file, text, sizeof text - 1);
    syscall(SYS_close, file);

    /* The first line is the clock's name, then seconds and nanoseconds. */
    const int64_t seconds = strtoll(text + sizeof "monotonic", &rest, 10);
    return seconds * 1000000000 + strtoll(rest, NULL, 10);
}
