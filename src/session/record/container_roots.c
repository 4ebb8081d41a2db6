#include "session/record/container_roots.h"

#include "session/discovery/procfs.h"
#include "session/discovery/side_process.h"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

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

void container_roots_note(mount_namespace_vector *namespaces)
{
    pid_vector pids = {0};
    struct stat own, theirs;

    if (stat("/proc/self/ns/mnt", &own) == 0)
        procfs_list_descendants(&pids);
    VECTOR_FOR_EACH(pid, &pids) {
        if (!procfs_stat(*pid, "ns/mnt", &theirs) || theirs.st_ino == own.st_ino ||
            is_noted(namespaces, theirs.st_ino))
            continue;
        if (namespaces->count == MOST_NAMESPACES) {
            close(namespaces->items->descriptor);
            VECTOR_REMOVE(namespaces, 0);
        }
        *VECTOR_ADD(namespaces) =
            (struct mount_namespace){theirs.st_ino, procfs_open(*pid, "ns/mnt", O_RDONLY)};
    }
    VECTOR_FREE(&pids);
}

/* Replaces the namespace's descriptor with that of its root. */
static int enter_and_open_root(void *argument)
{
    int *descriptor = argument;
    AUTO_CLOSE int users = ioctl(*descriptor, NS_GET_USERNS);

    if (setns(*descriptor, CLONE_NEWNS) != 0 &&
        (setns(users, CLONE_NEWUSER) != 0 || setns(*descriptor, CLONE_NEWNS) != 0))
        return errno;
    *descriptor = open("/", O_PATH | O_CLOEXEC);
    return *descriptor < 0 ? errno : 0;
}

void container_roots_open(const mount_namespace_vector *namespaces, struct file_holder *holder)
{
    VECTOR_FOR_EACH(namespace, namespaces) {
        int descriptor = namespace->descriptor;

        /* The side process has all of our memory, which the container's root could then read. */
        prctl(PR_SET_DUMPABLE, 0);
        if (side_process_run(enter_and_open_root, &descriptor) == 0)
            file_holder_add_root(holder, descriptor);
        prctl(PR_SET_DUMPABLE, 1);
    }
}
