#include "session/record/preloads.h"

#include "base/prefix.h"
#include "session/discovery/filters.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>

enum {
    /* A launcher is small, and the names that a program imports are near its start. */
    START_SIZE = 128 << 10
};

extern const ElfW(Ehdr) __ehdr_start;

const struct preload preloads[] = {
    {"functions", "cyg-profile-fast", "lttng_ust_cyg_profile_fast:*", false, false, {0}},
    {"malloc",
     "libc-wrapper",
     "lttng_ust_libc:*",
     true,
     true,
     {"lttng_ust_libc:free", "lttng_ust_libc:realloc"}},
    {"locks", "pthread-wrapper", "lttng_ust_pthread:*", true, true, {0}},
    {0},
};

const struct preload *preload_named(const char *option)
{
    const struct preload *preload = preloads;

    while (strcmp(preload->option, option) != 0)
        preload++;
    return preload;
}

static void prepend(const char *variable, const char *item)
{
    const char *current = getenv(variable) ?: "";
    AUTO_FREE char *value = format_string("%s%s%s", item, *current ? ":" : "", current);

    setenv(variable, value, 1);
}

struct error *preload_path(const struct preload *preload, char **path)
{
    AUTO_FREE char *relative =
        format_string(COMPAT_DIRECTORY "/lib/liblttng-ust-%s.so.1", preload->library);

    TRY(prefix_path(relative, path));
    if (access(*path, R_OK) != 0)
        return error_remedy(error_system(errno, "Cannot read %s", *path), "Install Sillage again.");
    return NULL;
}

struct error *preloads_export(unsigned wanted)
{
    for (const struct preload *preload = preloads; preload->option; preload++) {
        if (!(wanted & preload_bit(preload)))
            continue;

        AUTO_FREE char *path = NULL;
        TRY(preload_path(preload, &path));
        /* LD_PRELOAD can't hold a space. The bare name is then found on LD_LIBRARY_PATH. */
        prepend("LD_PRELOAD", strchr(path, ' ') ? strrchr(path, '/') + 1 : path);
        /* Otherwise AddressSanitizer ends a program in which another library comes before it. */
        prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
    }
    return NULL;
}

static bool mentions(const char *start, const char *name)
{
    return memmem(start, START_SIZE, name, strlen(name));
}

/* Without privilege, a filter can't be installed before prctl() has given up setuid programs. */
static bool may_install_filter(const char *program)
{
    AUTO_FREE char *path = find_program(program, getenv("PATH") ?: "/bin:/usr/bin");
    AUTO_CLOSE int file = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    AUTO_FREE char *start = allocate(START_SIZE, 1);
    const ElfW(Ehdr) *header = (const void *)start;

    return file >= 0 && read(file, start, START_SIZE) > 0 &&
           memcmp(header, &__ehdr_start, EI_VERSION) == 0 &&
           header->e_machine == __ehdr_start.e_machine && mentions(start, "libc.so.6") &&
           (mentions(start, "prctl") || mentions(start, "seccomp_load")) &&
           !mentions(start, "__asan_") && !mentions(start, "__tsan_");
}

void preload_filter_watch(const char *program)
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
