/*
 * A preload that logs each packet that its process stores, to $WRITE_LOG: the thread, its CPU, the
 * bytes, and how many other threads were storing one as it began.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

static atomic_int under_way;

ssize_t pwritev64(int file, const struct iovec *parts, int count, off64_t offset)
{
    __typeof__(pwritev64) *const real = dlsym(RTLD_NEXT, "pwritev64");
    const int others = under_way++;
    const ssize_t done = real(file, parts, count, offset);
    const int log = open(getenv("WRITE_LOG"), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);

    if (count > 1)
        dprintf(log, "%d %d %zd %d\n", gettid(), sched_getcpu(), done, others);
    close(log);
    under_way--;
    return done;
}
