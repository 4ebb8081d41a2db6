#include "analysis/symbols/file_holder.h"

#include "base/buffer.h"
#include "base/vector.h"
#include "shared/held_files.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

/* Well within the usual limit of 1,024 descriptors, which the trace's own files need too. */
enum {
    MOST_HELD = 256,
    MOST_AWAITED = 32,
    MOST_ROOTS = 64,
    BUILD_ID_REACH = 16384,
};

struct held_file {
    char *path, *build_id;
    int descriptor;
};

struct file_holder {
    int listener;
    VECTOR(int) awaited; /* connections whose message has not come yet */
    VECTOR(struct held_file) files;
    VECTOR(int) roots; /* of containers */
};

struct error *file_holder_open(struct file_holder **opened)
{
    AUTO_CLOSE int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t size = sizeof address;

    /* Given no name, the kernel picks an abstract one of five hexadecimal digits. */
    if (listener < 0 || bind(listener, (void *)&address, sizeof address.sun_family) != 0 ||
        listen(listener, SOMAXCONN) != 0 || getsockname(listener, (void *)&address, &size) != 0)
        return error_system(errno, "Files that are deleted while they run will have no symbols");

    AUTO_FREE char *value = format_string("%ld:%s", seccomp_count_exactly(), address.sun_path + 1);
    setenv(HELD_FILES_VARIABLE, value, 1);
    *opened = NEW(struct file_holder);
    (*opened)->listener = listener;
    listener = -1;
    return NULL;
}

static void release(struct file_holder *holder, size_t index)
{
    close(holder->files.items[index].descriptor);
    free(holder->files.items[index].path);
    free(holder->files.items[index].build_id);
    VECTOR_REMOVE(&holder->files, index);
}

void file_holder_close(struct file_holder *holder)
{
    if (!holder)
        return;
    while (holder->files.count)
        release(holder, holder->files.count - 1);
    VECTOR_FOR_EACH(connection, &holder->awaited)
        close(*connection);
    VECTOR_FOR_EACH(root, &holder->roots)
        close(*root);
    VECTOR_FREE(&holder->roots);
    VECTOR_FREE(&holder->files);
    VECTOR_FREE(&holder->awaited);
    close(holder->listener);
    free(holder);
}

int file_holder_descriptor(const struct file_holder *holder)
{
    return holder ? holder->listener : -1;
}

static const struct held_file *find(const struct file_holder *holder, const char *path,
                                    const char *build_id)
{
    VECTOR_FOR_EACH(file, &holder->files)
        if (strcmp(file->path, path) == 0 && strcmp(file->build_id, build_id) == 0)
            return file;
    return NULL;
}

static bool is_in_place(const struct held_file *file)
{
    struct stat held, named;

    return fstat(file->descriptor, &held) == 0 && stat(file->path, &named) == 0 &&
           held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

/* A file that has stayed in place for long is the likeliest to be there at the end. */
static bool make_room(struct file_holder *holder)
{
    for (size_t i = 0; holder->files.count == MOST_HELD && i < MOST_HELD; i++)
        if (is_in_place(&holder->files.items[i]))
            release(holder, i);
    return holder->files.count < MOST_HELD;
}

static void hold(struct file_holder *holder, const uint8_t *message, size_t size, int descriptor)
{
    AUTO_BUFFER struct buffer build_id = {0};
    const char *path = (const char *)message + 1 + message[0];
    struct stat status;

    buffer_append_string(&build_id, "");
    for (size_t i = 1; i <= message[0]; i++)
        buffer_printf(&build_id, "%02x", message[i]);
    if (size > 1U + message[0] && fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
        !find(holder, path, build_id.data) && make_room(holder))
        *VECTOR_ADD(&holder->files) =
            (struct held_file){copy_string(path), buffer_take(&build_id), descriptor};
    else
        close(descriptor);
}

/* False if the message is still to come. */
static bool receive(struct file_holder *holder, int connection)
{
    uint8_t message[1 + UINT8_MAX + PATH_MAX + 1] = {0};
    _Alignas(struct cmsghdr) char control[CMSG_LEN(sizeof(int))];
    struct msghdr header = {.msg_iov = &(struct iovec){message, sizeof message - 1},
                            .msg_iovlen = 1,
                            .msg_control = control,
                            .msg_controllen = sizeof control};
    const ssize_t size = recvmsg(connection, &header, MSG_CMSG_CLOEXEC);
    const struct cmsghdr *rights = size >= 0 ? CMSG_FIRSTHDR(&header) : NULL;
    int descriptor;

    if (size < 0 && errno == EAGAIN)
        return false;
    if (rights && rights->cmsg_type == SCM_RIGHTS && rights->cmsg_len == sizeof control) {
        memcpy(&descriptor, CMSG_DATA(rights), sizeof descriptor);
        hold(holder, message, size, descriptor);
    }
    close(connection);
    return true;
}

/* Anybody can reach an abstract socket. */
static bool is_own_user(int connection)
{
    struct ucred peer;

    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
           peer.uid == geteuid();
}

void file_holder_take_in(struct file_holder *holder)
{
    if (!holder)
        return;
    for (size_t i = holder->awaited.count; i-- > 0;)
        if (receive(holder, holder->awaited.items[i]))
            VECTOR_REMOVE(&holder->awaited, i);
    for (int left = SOMAXCONN; left--;) {
        const int connection = accept4(holder->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

        if (connection < 0)
            return;
        if (!is_own_user(connection) || holder->awaited.count == MOST_AWAITED)
            close(connection);
        else if (!receive(holder, connection))
            *VECTOR_ADD(&holder->awaited) = connection;
    }
}

void file_holder_add_root(struct file_holder *holder, int root)
{
    if (holder->roots.count == MOST_ROOTS) {
        close(holder->roots.items[0]);
        VECTOR_REMOVE(&holder->roots, 0);
    }
    *VECTOR_ADD(&holder->roots) = root;
}

/* Linkers put the build id in the first pages. The extractor checks it properly. */
static bool seems_to_have(int file, const char *build_id)
{
    char start[BUILD_ID_REACH], id[UINT8_MAX];
    const ssize_t size = pread(file, start, sizeof start, 0);
    size_t length = 0;

    for (; build_id[2 * length] && length < sizeof id; length++)
        id[length] =
            (char)strtoul((char[]){build_id[2 * length], build_id[2 * length + 1], 0}, NULL, 16);
    return size > 0 && memmem(start, size, id, length);
}

static int open_in_container(const struct file_holder *holder, const char *path,
                             const char *build_id)
{
    const struct open_how how = {O_RDONLY | O_CLOEXEC | O_NONBLOCK, 0, RESOLVE_IN_ROOT};
    AUTO_CLOSE int outside = open(path, (int)how.flags);

    if (seems_to_have(outside, build_id))
        return -1;
    VECTOR_FOR_EACH(root, &holder->roots) {
        const int file = (int)syscall(SYS_openat2, *root, path, &how, sizeof how);

        if (seems_to_have(file, build_id))
            return file;
        close_cleanup(&file);
    }
    return -1;
}

int file_holder_open_file(const struct file_holder *holder, const char *path, const char *build_id)
{
    const struct held_file *file = holder ? find(holder, path, build_id) : NULL;

    if (file)
        return is_in_place(file) ? -1 : fcntl(file->descriptor, F_DUPFD_CLOEXEC, 0);
    return holder && holder->roots.count ? open_in_container(holder, path, build_id) : -1;
}
