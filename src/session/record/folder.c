#include "session/record/folder.h"

#include "base/units.h"
#include "ctf/folder_names.h"
#include "session/locate.h"
#include "session/record/trace_files.h"
#include "session/store/store.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

static struct error *make_default_folder(const char *name, char **path)
{
    AUTO_FREE char *root = default_trace_root();
    const struct shown date = show_stamp(time(NULL));

    TRY(make_folders(root, 0770));
    for (unsigned copy = 1;; copy++) {
        AUTO_FREE char *candidate = copy == 1
                                        ? format_string("%s/%s-%s", root, name, date.text)
                                        : format_string("%s/%s-%s.%u", root, name, date.text, copy);

        if (mkdir(candidate, 0770) == 0) {
            *path = TAKE(candidate);
            return NULL;
        }
        if (errno != EEXIST)
            return error_system(errno, "Cannot make the folder %s", candidate);
    }
}

static char *mark_path(const struct trace_folder *folder)
{
    return format_string("%s/" CTF_RECORDING_MARK, folder->path);
}

/* Of two recordings that start at once, one fails here. A file system with no locks can't tell. */
static struct error *lock_mark(struct trace_folder *folder)
{
    AUTO_FREE char *path = mark_path(folder);
    struct stat status = {0};

    folder->had_mark = access(path, F_OK) == 0;
    folder->mark = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0660);
    if (folder->mark < 0)
        return error_system(errno, "Cannot write in %s", folder->shown);

    const bool is_locked_by_another =
        fcntl(folder->mark, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0 &&
        (errno == EAGAIN || errno == EACCES);
    /* With no name left, it was another's until a moment ago, and keeps no third one out. */
    if (is_locked_by_another || fstat(folder->mark, &status) != 0 || !status.st_nlink) {
        close(folder->mark);
        return error_remedy(error_new("Another recording is writing to %s", folder->shown),
                            "Name another folder, or wait until it has ended.");
    }
    folder->is_claimed = true;
    return NULL;
}

static void put_back_old_trace(struct trace_folder *folder)
{
    AUTO_FREE char *old_trace = TAKE(folder->old_trace);

    if (!old_trace)
        return;
    error_warn(error_prefix(trace_files_move(old_trace, folder->path),
                            "Some of the old trace is in %s", old_trace));
    rmdir(old_trace);
}

static struct error *make_way(struct trace_folder *folder, bool replace)
{
    AUTO_STRINGS string_vector files = {0};
    AUTO_FREE char *obstacle = NULL;

    TRY(trace_files_find(folder->path, &files, &obstacle));
    if (obstacle)
        return error_remedy(
            error_new("%s/%s is in the way, and is not from a recording", folder->shown, obstacle),
            "Name another folder.");
    if (!files.count)
        return NULL;
    if (!replace)
        return error_remedy(error_new("%s already holds a trace", folder->shown),
                            "Name another folder, or replace the trace with --force.");

    AUTO_FREE char *old_trace = format_string("%s/replaced-XXXXXX", folder->path);
    if (!mkdtemp(old_trace))
        return error_system(errno, "Cannot write in %s", folder->shown);
    folder->old_trace = TAKE(old_trace);

    struct error *error = trace_files_move(folder->path, folder->old_trace);
    if (error)
        put_back_old_trace(folder);
    return error;
}

struct error *trace_folder_claim(const char *wanted, bool replace, const char *name,
                                 struct trace_folder *folder)
{
    if (wanted && !*wanted)
        return error_new("--output needs a folder's name");
    folder->is_new = !wanted || access(wanted, F_OK) != 0;
    folder->shown = copy_string(wanted);
    TRY(wanted ? make_folders(wanted, 0770)
               : error_remedy(make_default_folder(name, &folder->shown),
                              "Name a folder that you can write to with --output."));
    folder->path = realpath(folder->shown, NULL);
    if (!folder->path)
        return error_system(errno, "Cannot open %s", folder->shown);
    TRY(lock_mark(folder));

    struct error *error = make_way(folder, replace);
    if (error && !folder->had_mark)
        trace_folder_finish(folder, false);
    return error;
}

void trace_folder_drop_old_trace(struct trace_folder *folder)
{
    AUTO_FREE char *old_trace = TAKE(folder->old_trace);

    folder->had_mark = false;
    if (old_trace)
        error_warn(remove_tree(old_trace));
}

void trace_folder_finish(struct trace_folder *folder, bool was_killed)
{
    AUTO_FREE char *path = mark_path(folder);
    AUTO_FREE char *killed = format_string("%s/" CTF_KILLED_MARK, folder->path);

    if (was_killed)
        rename(path, killed);
    else
        unlink(path);
}

void trace_folder_abandon(struct trace_folder *folder)
{
    error_warn(trace_files_remove(folder->path));
    put_back_old_trace(folder);
    if (!folder->had_mark)
        trace_folder_finish(folder, false);
    if (folder->is_new)
        rmdir(folder->path);
}

void trace_folder_clear(struct trace_folder *folder)
{
    if (folder->is_claimed)
        close(folder->mark);
    free(folder->path);
    free(folder->shown);
    free(folder->old_trace);
    *folder = (struct trace_folder){0};
}
