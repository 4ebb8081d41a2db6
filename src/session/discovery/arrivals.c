#include "session/discovery/arrivals.h"

#include "base/alloc.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/fsuid.h>
#include <sys/inotify.h>
#include <sys/stat.h>

/* A container may change its /dev at any time, so only what has been opened is believed. */
static int make_pipe(const struct arrival_pipe *pipe, const char *name)
{
    struct stat status;

    unlinkat(pipe->folder, name, 0);
    if (mkfifoat(pipe->folder, name, 0600) != 0)
        return -1;

    AUTO_CLOSE int handle = openat(pipe->folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (handle < 0 || fstat(handle, &status) != 0 || !S_ISFIFO(status.st_mode) ||
        status.st_nlink != 1)
        return -1;

    AUTO_FREE char *path = format_string("/proc/self/fd/%d", handle);
    const int opened = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (opened >= 0)
        fchmod(opened, 0644);
    return opened;
}

/* A file system of a user namespace takes files only from the users who have a number there. */
static void put_new_pipe(struct arrival_pipe *pipe, int notifier)
{
    AUTO_FREE char *draft = format_string("%s.new", pipe->name);
    struct stat folder = {0};

    fstat(pipe->folder, &folder);

    const int group = setfsgid(pipe->user == geteuid() ? getegid() : folder.st_gid);
    const int user = setfsuid(pipe->user);
    pipe->pipe = make_pipe(pipe, draft);

    AUTO_FREE char *path = format_string("/proc/self/fd/%d", pipe->pipe);
    pipe->watch = pipe->pipe < 0 ? -1 : inotify_add_watch(notifier, path, IN_OPEN | IN_ONESHOT);
    /* Programs would wait in vain at one that is not watched. */
    if (pipe->watch < 0 || renameat(pipe->folder, draft, pipe->folder, pipe->name) != 0) {
        unlinkat(pipe->folder, draft, 0);
        close_cleanup(&pipe->pipe);
        pipe->pipe = -1;
    }
    setfsuid(user);
    setfsgid(group);
}

void arrival_pipe_open(struct arrival_pipe *pipe, int notifier, int folder, const char *name,
                       uid_t user)
{
    *pipe = (struct arrival_pipe){folder, -1, -1, -1, name, user};
    if (folder >= 0)
        put_new_pipe(pipe, notifier);
}

void arrival_pipe_turn(struct arrival_pipe *pipe, int notifier)
{
    pipe->previous = pipe->pipe;
    put_new_pipe(pipe, notifier);
}

void arrival_pipe_release(struct arrival_pipe *pipe)
{
    close_cleanup(&pipe->previous);
    pipe->previous = -1;
}

void arrival_pipe_rest(struct arrival_pipe *pipe)
{
    close_cleanup(&pipe->pipe);
    pipe->pipe = -1;
}

void arrival_pipe_close(struct arrival_pipe *pipe, int notifier)
{
    if (pipe->watch >= 0) {
        inotify_rm_watch(notifier, pipe->watch);
        unlinkat(pipe->folder, pipe->name, 0);
    }
    arrival_pipe_release(pipe);
    close_cleanup(&pipe->pipe);
    close_cleanup(&pipe->folder);
    *pipe = ARRIVAL_PIPE_CLOSED;
}
