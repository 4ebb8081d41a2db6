#include "session/record/container_roots.h"

#include "session/discovery/procfs.h"
#include "session/discovery/side_process.h"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <sys/ioctl.h>

enum {
    /* Each takes two descriptors. The earliest makes way. */
    MOST_NAMESPACES = 64
};

static bool is_noted(const mount_namespace_vector *namespaces, ino_t inode)
{
    VECTOR_FOR_EACH(namespace, namespaces) {
        if (namespace->inode == inode)
            return true;
    }
    return false;
}

void container_roots_note_process(mount_namespace_vector *namespaces, pid_t pid)
{
    struct stat own, theirs;

    if (!procfs_stat(pid, "ns/mnt", &theirs) || is_noted(namespaces, theirs.st_ino) ||
        stat("/proc/self/ns/mnt", &own) != 0 || theirs.st_ino == own.st_ino)
        return;
    if (namespaces->count == MOST_NAMESPACES) {
        close(namespaces->items->descriptor);
        VECTOR_REMOVE(namespaces, 0);
    }
    *VECTOR_ADD(namespaces) =
        (struct mount_namespace){theirs.st_ino, procfs_open(pid, "ns/mnt", O_RDONLY)};
}

void container_roots_note(mount_namespace_vector *namespaces)
{
    pid_vector pids = {0};

    procfs_list_descendants(&pids);
    VECTOR_FOR_EACH(pid, &pids)
        container_roots_note_process(namespaces, *pid);
    VECTOR_FREE(&pids);
}

static int open_root(void *root)
{
    return (*(int *)root = open("/", O_PATH | O_CLOEXEC)) < 0 ? errno : 0;
}

void container_roots_open(const mount_namespace_vector *namespaces, struct file_holder *holder)
{
    VECTOR_FOR_EACH(namespace, namespaces) {
        AUTO_CLOSE int users = ioctl(namespace->descriptor, NS_GET_USERNS);
        int root;

        if (namespace->descriptor >= 0 &&
            (!side_process_run(-1, namespace->descriptor, open_root, &root) ||
             !side_process_run(users, namespace->descriptor, open_root, &root)))
            file_holder_add_root(holder, root);
    }
}
