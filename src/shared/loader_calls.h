/*
 * Reads files with the system calls, and the flags, with which the dynamic loader has just read
 * the program's libraries. So they are safe under a seccomp filter that nobody has read. Unlike
 * libc's open, read and close, they are not points of cancellation. They may change errno.
 */
#pragma once

#include <fcntl.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static inline int loader_open(const char *path, int more_flags)
{
#if defined(SYS_open) && !defined(__GLIBC__)
    return (int)syscall(SYS_open, path, O_RDONLY | O_CLOEXEC | more_flags);
#else
    return (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | more_flags);
#endif
}

static inline long loader_read(int file, void *out, size_t size)
{
    return syscall(SYS_read, file, out, size);
}

static inline void loader_close(int file)
{
    syscall(SYS_close, file);
}

/* The start of a file, as a string. It is empty if the file cannot be read. */
static inline char *loader_read_text(const char *path, char *text, size_t size)
{
    const int file = loader_open(path, 0);
    const long length = file < 0 ? 0 : loader_read(file, text, size - 1);

    if (file >= 0)
        loader_close(file);
    text[length > 0 ? length : 0] = 0;
    return text;
}
