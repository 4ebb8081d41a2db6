#include "base/prefix.h"

#include "base/buffer.h"

#include <libgen.h>
#include <stdbool.h>
#include <string.h>

const struct search_path search_paths[] = {
    {"PATH", {COMPAT_DIRECTORY "/bin", "bin"}},
    {"CPATH", {COMPAT_DIRECTORY "/include", "include"}},
    {"LIBRARY_PATH", {COMPAT_DIRECTORY "/lib", "lib"}},
    {"LD_LIBRARY_PATH", {COMPAT_DIRECTORY "/lib", "lib"}},
    {"PKG_CONFIG_PATH", {COMPAT_DIRECTORY "/lib/pkgconfig", "lib/pkgconfig"}},
    {"CMAKE_PREFIX_PATH", {COMPAT_DIRECTORY, "lib/cmake"}},
    {0},
};

struct error *prefix_path(const char *relative, char **path)
{
    AUTO_FREE char *program = realpath("/proc/self/exe", NULL);

    if (!program)
        return error_remedy(error_system(errno, "Cannot find where Sillage is installed"),
                            "Mount /proc.");

    char *folder = dirname(program);
    const size_t length = strlen(folder), private_length = strlen("/" PRIVATE_DIRECTORY);
    const bool is_private = length >= private_length &&
                            strcmp(folder + length - private_length, "/" PRIVATE_DIRECTORY) == 0;

    *path = format_string("%s/%s", dirname(is_private ? dirname(folder) : folder), relative);
    return NULL;
}

struct error *become_private_program(const char *name, char **argv)
{
    AUTO_FREE char *relative = format_string(PRIVATE_DIRECTORY "/%s", name);
    AUTO_FREE char *path = NULL;

    TRY(prefix_path(relative, &path));
    argv[0] = path;
    execv(path, argv);
    return error_remedy(error_system(errno, "Cannot run %s", path), "Install Sillage again.");
}

struct error *search_path_value(const struct search_path *search_path, char **value)
{
    AUTO_BUFFER struct buffer ours = {0};
    const char *current = getenv(search_path->variable) ?: "";

    for (size_t i = 0; i < COUNT_OF(search_path->folders); i++) {
        AUTO_FREE char *folder = NULL;

        TRY(prefix_path(search_path->folders[i], &folder));
        if (strchr(folder, ':'))
            return error_remedy(error_new("%s cannot hold %s, which has a colon in its name",
                                          search_path->variable, folder),
                                "Move Sillage to a folder without one.");
        buffer_printf(&ours, "%s%s", i ? ":" : "", folder);
    }

    bool already_first = strncmp(current, ours.data, ours.size) == 0 &&
                         (current[ours.size] == ':' || !current[ours.size]);

    /* An empty entry would mean the current folder, so no colon is left dangling. */
    *value = already_first ? copy_string(current)
                           : format_string("%s%s%s", ours.data, *current ? ":" : "", current);
    return NULL;
}

char *find_program(const char *program, const char *folders)
{
    AUTO_FREE char *list = copy_string(folders);

    if (strchr(program, '/'))
        return copy_string(program);
    for (char *rest = list, *folder; (folder = strsep(&rest, ":"));) {
        AUTO_FREE char *path = format_string("%s/%s", *folder ? folder : ".", program);

        if (access(path, X_OK) == 0)
            return TAKE(path);
    }
    return NULL;
}
