#include "cli/record/launcher.h"

#include "cli/prefix.h"
#include "session/discovery/filters.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>

enum {
    /* A launcher is small, and the names that a program imports are near its start. */
    START_SIZE = 128 << 10
};

extern const ElfW(Ehdr) __ehdr_start;

/* As execvp() would find it. */
static int open_program(const char *program)
{
    AUTO_FREE char *folders = copy_string(getenv("PATH") ?: "/bin:/usr/bin");

    if (strchr(program, '/'))
        return open(program, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
        AUTO_FREE char *path = format_string("%s/%s", *folder ? folder : ".", program);

        if (access(path, X_OK) == 0)
            return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    }
    return -1;
}

static bool mentions(const char *start, const char *name)
{
    return memmem(start, START_SIZE, name, strlen(name));
}

/* Without privilege, a filter can't be installed before prctl() has given up setuid programs. */
static bool may_install_filter(const char *program)
{
    AUTO_CLOSE int file = open_program(program);
    AUTO_FREE char *start = allocate(START_SIZE, 1);
    const ElfW(Ehdr) *header = (const void *)start;

    return file >= 0 && read(file, start, START_SIZE) > 0 &&
           memcmp(header, &__ehdr_start, EI_VERSION) == 0 &&
           header->e_machine == __ehdr_start.e_machine && mentions(start, "libc.so.6") &&
           (mentions(start, "prctl") || mentions(start, "seccomp_load")) &&
           !mentions(start, "__asan_") && !mentions(start, "__tsan_");
}

void watch_filters_of(const char *program)
{
    AUTO_FREE char *path = NULL;

    if (filters_can_be_read() || !may_install_filter(program))
        return;
    error_free(prefix_path(PRIVATE_DIRECTORY "/libfilter-watch.so", &path));
    if (!path || strpbrk(path, " :") || access(path, R_OK) != 0)
        return;

    const char *others = getenv("LD_PRELOAD");
    AUTO_FREE char *list = others ? format_string("%s:%s", others, path) : TAKE(path);
    setenv("LD_PRELOAD", list, 1);
}
