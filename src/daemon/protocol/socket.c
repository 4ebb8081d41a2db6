#include "daemon/protocol/socket.h"

#include "base/alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

static int open_socket(const char *folder, const char *name, bool binds)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const size_t room = sizeof address.sun_path;
    AUTO_CLOSE int handle = -1;

    if ((size_t)snprintf(address.sun_path, room, "%s/%s", folder, name) >= room) {
        handle = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (handle < 0)
            return -1;
        snprintf(address.sun_path, room, "/proc/self/fd/%d/%s", handle, name);
    }

    int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (descriptor < 0 ||
        (binds ? bind : connect)(descriptor, (struct sockaddr *)&address, sizeof address) == 0)
        return descriptor;

    int number = errno;

    close(descriptor);
    errno = number;
    return -1;
}

int socket_connect(const char *folder, const char *name)
{
    return open_socket(folder, name, false);
}

int socket_bind(const char *folder, const char *name)
{
    return open_socket(folder, name, true);
}
