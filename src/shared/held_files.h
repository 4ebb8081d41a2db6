/*
 * How a program hands `sillage record` the file of each object that it loads, so that the symbols
 * can be read even if the file is deleted or replaced before the recording ends.
 *
 * It connects to an abstract SOCK_SEQPACKET socket and sends one message with the descriptor, never
 * waiting. The message is a byte with the size of the build id, the build id, and the path.
 */
#pragma once

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The recorder's seccomp_filter_count(), a colon, and the socket's name. */
#define HELD_FILES_VARIABLE "SILLAGE_HELD_FILES"

/*
 * A filter that the recorder lacks may kill a program for making a socket. -1 if the kernel does
 * not tell. `scratch` takes the thread's status.
 */
static inline long seccomp_filter_count(char *scratch, size_t size)
{
    static const char label[] = "\nSeccomp_filters:";
    const long file =
        syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/status", O_RDONLY | O_CLOEXEC);
    const long length = file < 0 ? -1 : syscall(SYS_read, file, scratch, size - 1);

    if (file >= 0)
        syscall(SYS_close, file);
    if (length <= 0)
        return -1;
    scratch[length] = '\0';

    const char *found = strstr(scratch, label);
    return found                           ? strtol(found + sizeof label - 1, NULL, 10)
           : strstr(scratch, "\nSeccomp:") ? -1
                                           : 0;
}
