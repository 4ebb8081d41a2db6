#include "daemon/process.h"

#include "base/first_line.h"
#include "session/locate.h"
#include "session/store/store.h"
#include "shared/home.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>

#define LTTNG_DAEMON "lttng-sessiond"

static char *lttng_pid_path(void)
{
    struct home home;

    home_find(&home);
    if (strcmp(home.run_directory, SYSTEM_RUN_DIRECTORY) == 0)
        return copy_string("/run/lttng/" LTTNG_DAEMON ".pid");
    return lttng_run_path(LTTNG_DAEMON ".pid");
}

static pid_t pid_file_holder(void)
{
    AUTO_FREE char *path = lttng_pid_path();
    char text[32];

    read_first_line(path, text, sizeof text);
    return (pid_t)strtol(text, NULL, 10);
}

bool another_lttng_daemon_runs(void)
{
    const pid_t holder = pid_file_holder();
    AUTO_FREE char *name_path = format_string("/proc/%d/comm", holder);
    AUTO_FREE char *program_path = format_string("/proc/%d/exe", holder);
    char name[32];

    read_first_line(name_path, name, sizeof name);
    /* One that was killed keeps its name until it is reaped, but not its program. */
    return holder != getpid() && strcmp(name, LTTNG_DAEMON) == 0 &&
           (access(program_path, F_OK) == 0 || errno != ENOENT);
}

char *claim_lttng_pid_file(pid_t predecessor, bool as_lttng)
{
    AUTO_FREE char *path = lttng_pid_path();
    const bool inherited = predecessor && pid_file_holder() == predecessor;

    if (!inherited && (!as_lttng || another_lttng_daemon_runs()))
        return NULL;

    AUTO_FREE char *folder = copy_bytes(path, strrchr(path, '/') - path);

    error_warn(make_folders(folder, 0770));

    AUTO_CLOSE int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0644);

    prctl(PR_SET_NAME, LTTNG_DAEMON);
    return dprintf(file, "%d\n", getpid()) > 0 ? TAKE(path) : NULL;
}

void leave_standard_streams(void)
{
    struct home home;

    home_find(&home);

    AUTO_FREE char *path = format_string("%s/daemon.log", home.run_directory);
    AUTO_CLOSE int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    AUTO_CLOSE int log = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, 0600);

    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    dup2(log >= 0 ? log : nothing, STDERR_FILENO);
}

struct error *detach_process(int *launcher)
{
    static const char *const homes[] = {"LTTNG_RUNDIR", "LTTNG_HOME", "HOME"};

    for (size_t i = 0; i < COUNT_OF(homes); i++) {
        AUTO_FREE char *absolute = realpath(getenv(homes[i]) ?: "", NULL);

        if (absolute)
            setenv(homes[i], absolute, true);
    }
    *launcher = dup2(*launcher, STDERR_FILENO + 1);
    closefrom(*launcher + 1);
    setsid();
    return chdir("/") == 0 ? NULL : error_system(errno, "Cannot leave the current folder");
}
