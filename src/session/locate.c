/* The notes are symbolic links in the run directory: traces/NAME, and latest-trace. */
#include "session/locate.h"

#include "base/units.h"
#include "shared/home.h"

#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>

#define LATEST "latest-trace"

char *default_trace_root(void)
{
    const char *home = getenv("LTTNG_HOME") ?: getenv("HOME");
    AUTO_FREE char *absolute = home ? realpath(home, NULL) : NULL;

    return absolute ? format_string("%s/lttng-traces", absolute)
                    : format_string("/tmp/lttng-traces-%u", geteuid());
}

char *lttng_run_path(const char *name)
{
    const char *folder = getenv("LTTNG_RUNDIR");

    return folder && *folder ? format_string("%s/%s", folder, name) : lttng_home_path(name);
}

char *lttng_home_path(const char *name)
{
    return format_string("%s/.lttng/%s", getenv("LTTNG_HOME") ?: getenv("HOME") ?: "", name);
}

char *unused_stamped_name(const char *root, const char *name, time_t time)
{
    for (;; time++) {
        const struct shown stamp = show_stamp(time);
        AUTO_FREE char *path = format_string("%s/%s-%s", root, name, stamp.text);
        if (access(path, F_OK) != 0)
            return format_string("%s-%s", name, stamp.text);
    }
}

/* NULL if the run directory is missing or is somebody else's. */
static char *note_path(const char *folder, const char *name)
{
    struct home home;
    struct stat status;

    home_find(&home);
    if (lstat(home.run_directory, &status) != 0 || status.st_uid != geteuid())
        return NULL;
    return format_string("%s/%s%s", home.run_directory, folder, name);
}

static void write_note(const char *folder, const char *name, const char *target)
{
    AUTO_FREE char *path = note_path(folder, name);
    AUTO_FREE char *draft = path ? format_string("%s.%d", path, getpid()) : NULL;

    if (draft && symlink(target, draft) == 0 && rename(draft, path) != 0)
        unlink(draft);
}

static char *read_note(const char *folder, const char *name)
{
    AUTO_FREE char *path = note_path(folder, name);
    char target[PATH_MAX];
    ssize_t length = path ? readlink(path, target, sizeof target) : -1;

    return length < 0 ? NULL : copy_bytes(target, length);
}

void remember_trace(const char *name, const char *path)
{
    struct home home;

    home_find(&home);
    mkdir(home.run_directory, 0700);

    AUTO_FREE char *folder = note_path("traces", "");
    if (name && folder) {
        mkdir(folder, 0700);
        write_note("traces/", name, path);
    }
    write_note("", LATEST, path);
}

void remember_latest(const char *name)
{
    AUTO_FREE char *path = read_note("traces/", name);

    if (path)
        write_note("", LATEST, path);
}

/* Notes may not outlive a reboot, but a default folder's name starts with its session's. */
static char *newest_default_folder(const char *name)
{
    AUTO_FREE char *root = default_trace_root();
    AUTO_FREE char *pattern = format_string("%s/%s-%s-%s", root, name, "????????", "??????");
    char *newest = NULL;
    glob_t found;

    if (glob(pattern, GLOB_ONLYDIR, NULL, &found) == 0)
        newest = copy_string(found.gl_pathv[found.gl_pathc - 1]);
    globfree(&found);
    return newest;
}

static int is_metadata(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status;
    return type == FTW_F && strcmp(path + walk->base, "metadata") == 0;
}

/* A session is often named after a program or a folder of source that is right here. */
static char *locate_trace(const char *operand)
{
    if (strchr(operand, '/') || strcmp(operand, ".") == 0 || strcmp(operand, "..") == 0)
        return copy_string(operand);

    AUTO_FREE char *of_session = read_note("traces/", operand) ?: newest_default_folder(operand);
    AUTO_FREE char *here = realpath(operand, NULL);

    if (here && (!of_session || nftw(here, is_metadata, 4, FTW_PHYS) == 1))
        return copy_string(operand);
    return TAKE(of_session);
}

struct error *locate_traces(char **operands, int count, string_vector *paths)
{
    if (!count) {
        char *latest = read_note("", LATEST);

        if (!latest)
            return error_remedy(error_new("There is no current session and no recording"),
                                "Name a trace's folder, or make one: sillage record -- ./program");
        *VECTOR_ADD(paths) = latest;
    }
    for (int i = 0; i < count; i++) {
        char *path = locate_trace(operands[i]);

        if (!path)
            return error_remedy(error_new("\"%s\" is neither a folder nor a session", operands[i]),
                                "Give a trace's path, or a name that `sillage list` shows.");
        *VECTOR_ADD(paths) = path;
    }
    return NULL;
}
