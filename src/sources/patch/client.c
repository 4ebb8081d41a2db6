/* The C library's calls on sockets are cancellation points, so these are the kernel's own. */
#include "sources/patch/client.h"

#include "shared/loader_calls.h"
#include "shared/seccomp.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>

bool patch_client_may_connect(const char *address)
{
    const long filters = strtol(address, NULL, 10);

    return filters >= 0 && filters == seccomp_count_exactly();
}

/* The name is free for anybody to take once the recorder has gone, and a plan is code. */
static bool is_trusted(int connection)
{
    struct ucred peer;

    return syscall(SYS_getsockopt, connection, SOL_SOCKET, SO_PEERCRED, &peer,
                   &(socklen_t){sizeof peer}) == 0 &&
           (peer.uid == geteuid() || peer.uid == 0);
}

/* The prefix of an abstract name is a NUL. */
static bool connect_to(int connection, const char *prefix, size_t prefix_size, const char *name)
{
    struct sockaddr_un server = {.sun_family = AF_UNIX};
    const size_t length = strnlen(name, sizeof server.sun_path - prefix_size - 1);

    memcpy(mempcpy(server.sun_path, prefix, prefix_size), name, length);
    return syscall(SYS_connect, connection, &server,
                   offsetof(struct sockaddr_un, sun_path) + prefix_size + length) == 0;
}

int patch_client_connect(struct patch_client *client, const char *address)
{
    char *name = strchr(address, ':');

    client->socket = -1;
    client->secret = name ? strtoull(name + 1, &name, 16) : 0;
    if (!name || *name++ != ':')
        return EINVAL;
    client->socket =
        (int)syscall(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (client->socket < 0)
        return errno;
    if (!connect_to(client->socket, "", 1, name) &&
        !connect_to(client->socket, PATCH_SOCKET_FOLDER, strlen(PATCH_SOCKET_FOLDER), name))
        return ECONNREFUSED;
    return is_trusted(client->socket) ? 0 : EACCES;
}

void patch_client_close(struct patch_client *client)
{
    if (client->socket >= 0)
        loader_close(client->socket);
    client->socket = -1;
}

/* The kernel keeps the time that is left in `patience`. */
static int wait_until(const struct patch_client *client, short event)
{
    struct timespec patience = {.tv_sec = PATCH_SILENCE_MS / 1000};
    long ready;

    do
        ready =
            syscall(SYS_ppoll, &(struct pollfd){client->socket, event, 0}, 1L, &patience, 0L, 0L);
    while (ready < 0 && errno == EINTR);
    return ready > 0 ? 0 : ready ? errno : ETIMEDOUT;
}

int patch_client_tell(const struct patch_client *client, struct patch_request *request, int file)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof file)] = {0};
    struct msghdr message = {.msg_iov =
                                 &(struct iovec){request, offsetof(struct patch_request, path) +
                                                              strlen(request->path) + 1},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = file < 0 ? 0 : sizeof control};
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    int failure = 0;

    request->secret = client->secret;
    if (rights) {
        rights->cmsg_len = CMSG_LEN(sizeof file);
        rights->cmsg_level = SOL_SOCKET;
        rights->cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(rights), &file, sizeof file);
    }
    while (!failure && syscall(SYS_sendmsg, client->socket, &message, MSG_NOSIGNAL) < 0)
        failure = errno == EAGAIN ? wait_until(client, POLLOUT) : errno;
    return failure;
}

/* Closes the file. */
static const void *map_whole(int file)
{
    struct stat status;
    const void *bytes = fstat(file, &status) == 0 ? mmap(NULL, status.st_size, PROT_READ,
                                                         MAP_PRIVATE | MAP_POPULATE, file, 0)
                                                  : MAP_FAILED;

    loader_close(file);
    return bytes == MAP_FAILED ? NULL : bytes;
}

static int take_orders(const struct msghdr *message, struct patch_orders *orders)
{
    const struct cmsghdr *rights = CMSG_FIRSTHDR(message);
    int files[2] = {-1, -1};

    if (rights)
        memcpy(files, CMSG_DATA(rights), rights->cmsg_len - CMSG_LEN(0));
    orders->answer = files[0] >= 0 ? map_whole(files[0]) : NULL;
    orders->plan = files[1] >= 0 ? map_whole(files[1]) : NULL;
    if (!orders->answer || (orders->answer->treatments_offset && !orders->plan)) {
        patch_orders_unmap(orders);
        return message->msg_flags & MSG_CTRUNC ? EMFILE : ENOMEM;
    }
    orders->treatments =
        (const void *)((const char *)orders->answer + orders->answer->treatments_offset);
    return 0;
}

int patch_client_await(const struct patch_client *client, struct patch_orders *orders)
{
    for (int beats = 0; beats < PATCH_LONGEST_WAIT_MS / PATCH_HEARTBEAT_MS; beats++) {
        _Alignas(struct cmsghdr) char control[CMSG_LEN(2 * sizeof(int))];
        struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                                 .msg_iovlen = 1,
                                 .msg_control = control,
                                 .msg_controllen = sizeof control};
        const int failure = wait_until(client, POLLIN);

        if (failure)
            return failure;

        const long size = syscall(SYS_recvmsg, client->socket, &message, MSG_CMSG_CLOEXEC);
        if (size <= 0)
            return size ? errno : ECONNRESET;
        if (message.msg_controllen || message.msg_flags & MSG_CTRUNC)
            return take_orders(&message, orders);
    }
    return ETIMEDOUT;
}

void patch_orders_unmap(struct patch_orders *orders)
{
    if (orders->answer)
        munmap((void *)orders->answer, orders->answer->size);
    if (orders->plan)
        munmap((void *)orders->plan, plan_size(orders->plan));
    *orders = (struct patch_orders){0};
}
