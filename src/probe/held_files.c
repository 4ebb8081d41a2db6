#include "probe/held_files.h"

#include "base/starts_with.h"
#include "shared/held_files.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

static struct sockaddr_un recorder = {.sun_family = AF_UNIX};
static size_t name_length;
static long recorders_filters;

void held_files_start(void)
{
    const char *text = secure_getenv(HELD_FILES_VARIABLE);
    char *rest = NULL;

    recorders_filters = text ? strtol(text, &rest, 10) : -1;
    if (recorders_filters < 0 || *rest++ != ':')
        return;
    name_length = strnlen(rest, sizeof recorder.sun_path - 1);
    memcpy(recorder.sun_path + 1, rest, name_length);
}

/* The name is free for anybody to take once the recorder has gone. */
static bool is_own_user(long connection)
{
    struct ucred peer;

    return syscall(SYS_getsockopt, connection, SOL_SOCKET, SO_PEERCRED, &peer,
                   &(socklen_t){sizeof peer}) == 0 &&
           peer.uid == geteuid();
}

/* The C library's connect() and sendmsg() are cancellation points. */
void held_files_send(struct object *object, int file)
{
    /* The system's own files stay, and there are many of them in every process. */
    if (!name_length || starts_with(object->path, "/usr/") || starts_with(object->path, "/lib") ||
        seccomp_count_exactly() != recorders_filters)
        return;

    uint8_t id_size = object->build_id_size;
    struct iovec parts[] = {
        {&id_size, 1}, {object->build_id, id_size}, {object->path, strlen(object->path)}};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof file)] = {0};
    const struct msghdr message = {.msg_iov = parts,
                                   .msg_iovlen = 3,
                                   .msg_control = control,
                                   .msg_controllen = sizeof control};
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    const long connection =
        syscall(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (connection < 0)
        return;
    rights->cmsg_len = CMSG_LEN(sizeof file);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(rights), &file, sizeof file);
    if (syscall(SYS_connect, connection, &recorder,
                offsetof(struct sockaddr_un, sun_path) + 1 + name_length) == 0 &&
        is_own_user(connection))
        syscall(SYS_sendmsg, connection, &message, MSG_NOSIGNAL);
    syscall(SYS_close, connection);
}
