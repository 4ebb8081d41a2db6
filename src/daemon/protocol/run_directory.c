#include "daemon/protocol/run_directory.h"

#include "base/alloc.h"
#include "daemon/protocol/socket.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#define NAMESPACE_LINK "namespace"

bool run_directory_is_locked(const struct home *home)
{
    AUTO_FREE char *path = format_string("%s/" DAEMON_PID_FILE, home->run_directory);
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
    struct flock lock = {.l_type = F_WRLCK};

    return file >= 0 && fcntl(file, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

/* Those of a killed daemon are for its successor in the same namespace. */
static bool has_sessions(const struct home *home)
{
    AUTO_FREE char *path = format_string("%s/sessions", home->run_directory);
    DIR *folder = opendir(path);
    bool found = false;

    for (const struct dirent *entry; folder && !found && (entry = readdir(folder));)
        found = *entry->d_name != '.';
    if (folder)
        closedir(folder);
    return found;
}

void run_directory_find(struct home *home)
{
    char text[16] = "";

    home_find(home);

    AUTO_FREE char *link = format_string("%s/" NAMESPACE_LINK, home->run_directory);
    if (!home->ipc_namespace || readlink(link, text, sizeof text - 1) <= 0 ||
        strtoul(text, NULL, 10) == home->ipc_namespace ||
        !(run_directory_is_locked(home) || has_sessions(home)))
        return;

    AUTO_FREE char *own =
        format_string("%s/" HOME_OF_NAMESPACE, home->run_directory, home->ipc_namespace);
    mkdir(own, 0700);
    home_find(home);
}

void run_directory_mark(const struct home *home)
{
    AUTO_FREE char *link = format_string("%s/" NAMESPACE_LINK, home->run_directory);
    AUTO_FREE char *text = format_string("%u", home->ipc_namespace);

    if (home_is_system(home) || home->run_directory[home->shared_length])
        return;
    unlink(link);
    if (home->ipc_namespace && symlink(text, link) != 0)
        unlink(link);
}
