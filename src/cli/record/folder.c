#include "cli/record/folder.h"

#include "cli/locate.h"
#include "store/store.h"
#include "text/units.h"

#include <string.h>
#include <sys/stat.h>
#include <time.h>

/* What makes up a recording. Nothing else in a folder is ever removed. */
static const char *const trace_parts[] = {"ust", "kernel", "symbols", "saves"};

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

static struct error *occupied(const struct trace_folder *folder, const char *part)
{
    return error_remedy(error_new("%s already holds a trace (it has %s)", folder->shown, part),
                        "Name another folder, or replace the trace with --force.");
}

static struct error *make_way(const struct trace_folder *folder, bool replace)
{
    AUTO_FREE char *marker = format_string("%s/ust", folder->path);
    const bool holds_recording = access(marker, F_OK) == 0;

    for (size_t index = 0; index < COUNT_OF(trace_parts); index++) {
        AUTO_FREE char *part = format_string("%s/%s", folder->path, trace_parts[index]);

        if (access(part, F_OK) != 0)
            continue;
        if (!holds_recording)
            return error_remedy(error_new("%s is in the way, and is not from a recording", part),
                                "Name another folder.");
        if (!replace)
            return occupied(folder, trace_parts[index]);
        TRY(remove_tree(part));
    }

    /* This is the claim: of two recordings that start at once, one fails here. */
    if (mkdir(marker, 0770) == 0)
        return NULL;
    return errno == EEXIST ? occupied(folder, "ust")
                           : error_system(errno, "Cannot write in %s", folder->shown);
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
    return make_way(folder, replace);
}

void trace_folder_abandon(const struct trace_folder *folder)
{
    for (size_t index = 0; index < COUNT_OF(trace_parts); index++) {
        AUTO_FREE char *part = format_string("%s/%s", folder->path, trace_parts[index]);

        error_warn(remove_tree(part));
    }
    if (folder->is_new)
        rmdir(folder->path);
}

void trace_folder_clear(struct trace_folder *folder)
{
    free(folder->path);
    free(folder->shown);
}
