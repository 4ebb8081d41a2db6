#include "daemon/listener.h"

#include "daemon/protocol/run_directory.h"
#include "daemon/protocol/socket.h"

#include <fcntl.h>
#include <grp.h>
#include <stdio.h>
#include <sys/stat.h>

static struct error *make_run_directory(const char *path)
{
    static const char remedy[] = "Set LTTNG_HOME to a folder that you own and can write.";
    struct stat status;

    if ((mkdir(path, 0700) != 0 && errno != EEXIST) || lstat(path, &status) != 0)
        return error_remedy(error_system(errno, "Cannot make the run directory %s", path), remedy);
    if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid())
        return error_remedy(error_new("The run directory %s is not a folder of yours", path),
                            remedy);
    if (status.st_mode & (S_IWGRP | S_IWOTH))
        return error_remedy(error_new("Other users can write in the run directory %s", path),
                            "Look at what is there, then: chmod 700 %s", path);
    return NULL;
}

/* A record lock, because a client can test one without taking it, and no child inherits it. */
static struct error *take_lock(struct daemon_listener *listener)
{
    AUTO_FREE char *path = format_string("%s/" DAEMON_PID_FILE, listener->home.run_directory);
    char text[16] = "";

    listener->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (listener->lock < 0)
        return error_system(errno, "Cannot open %s", path);
    if (fcntl(listener->lock, F_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0)
        return errno == EAGAIN || errno == EACCES ? error_new("A session daemon is already running")
                                                  : error_system(errno, "Cannot lock %s", path);
    if (pread(listener->lock, text, sizeof text - 1, 0) > 0)
        listener->predecessor = (pid_t)strtol(text, NULL, 10);

    int length = snprintf(text, sizeof text, "%d\n", getpid());

    if (pwrite(listener->lock, text, length, 0) != length || ftruncate(listener->lock, length) != 0)
        return error_system(errno, "Cannot write %s", path);
    return NULL;
}

static struct error *listen_at(const char *folder, const char *name, gid_t group, mode_t mode,
                               int *socket)
{
    AUTO_FREE char *path = format_string("%s/%s", folder, name);

    unlink(path);
    *socket = socket_bind(folder, name);
    if (*socket < 0 || chown(path, (uid_t)-1, group) != 0 || chmod(path, mode) != 0 ||
        listen(*socket, SOMAXCONN) != 0)
        return error_system(errno, "Cannot listen at %s", path);
    return NULL;
}

struct error *listener_open(struct daemon_listener *listener, const char *group_name)
{
    const char *folder = listener->home.run_directory;

    *listener = (struct daemon_listener){.lock = -1, .sockets = {-1, -1}};
    run_directory_find(&listener->home);
    TRY(make_run_directory(folder));
    TRY(take_lock(listener));
    run_directory_mark(&listener->home);
    TRY(listen_at(folder, CONTROL_SOCKET, (gid_t)-1, 0600, &listener->sockets[OWN_SOCKET]));
    if (strcmp(folder, SYSTEM_RUN_DIRECTORY) != 0)
        return NULL;

    const struct group *group = getgrnam(group_name);

    if (!group) {
        unlink(GROUP_SOCKET_FOLDER "/" GROUP_SOCKET);
        return NULL;
    }
    listener->group = group->gr_gid;

    struct error *error = listen_at(GROUP_SOCKET_FOLDER, GROUP_SOCKET, listener->group, 0660,
                                    &listener->sockets[GROUPS_SOCKET]);

    /* In a user namespace that does not map the group, nobody can be its member. */
    if (!error || error->number != EINVAL)
        return error;
    error_free(error);
    unlink(GROUP_SOCKET_FOLDER "/" GROUP_SOCKET);
    close(listener->sockets[GROUPS_SOCKET]);
    listener->sockets[GROUPS_SOCKET] = -1;
    return NULL;
}

void listener_close(struct daemon_listener *listener)
{
    AUTO_FREE char *own = format_string("%s/" CONTROL_SOCKET, listener->home.run_directory);
    const char *paths[SOCKET_COUNT] = {own, GROUP_SOCKET_FOLDER "/" GROUP_SOCKET};

    for (int i = 0; i < SOCKET_COUNT; i++) {
        if (listener->sockets[i] >= 0) {
            unlink(paths[i]);
            close(listener->sockets[i]);
        }
    }
    if (listener->lock >= 0)
        close(listener->lock);
}

bool listener_admits(const struct daemon_listener *listener, const struct connection *connection)
{
    if (connection->peer.uid == geteuid() || connection->peer.uid == 0)
        return true;
    if (listener->sockets[GROUPS_SOCKET] < 0)
        return false;

    AUTO_FREE gid_t *groups = allocate(NGROUPS_MAX, sizeof *groups);
    socklen_t size = NGROUPS_MAX * sizeof *groups;

    if (getsockopt(connection->socket, SOL_SOCKET, SO_PEERGROUPS, groups, &size) != 0)
        size = 0;
    for (size_t i = 0; i < size / sizeof *groups; i++)
        if (groups[i] == listener->group)
            return true;
    return connection->peer.gid == listener->group;
}
