#include "cli/record/preloads.h"

#include "cli/prefix.h"

#include <string.h>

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

static void prepend(const char *variable, const char *item)
{
    const char *current = getenv(variable) ?: "";
    AUTO_FREE char *value = format_string("%s%s%s", item, *current ? ":" : "", current);

    setenv(variable, value, 1);
}

struct error *preloads_export(const struct arguments *arguments)
{
    for (const struct preload *preload = preloads; preload->option; preload++) {
        if (!option_given(arguments, preload->option))
            continue;

        AUTO_FREE char *relative =
            format_string(COMPAT_DIRECTORY "/lib/liblttng-ust-%s.so.1", preload->library);
        AUTO_FREE char *path = NULL;
        TRY(prefix_path(relative, &path));
        if (access(path, R_OK) != 0)
            return error_remedy(error_system(errno, "Cannot read %s", path),
                                "Install Sillage again.");
        /* LD_PRELOAD can't hold a space. The bare name is then found on LD_LIBRARY_PATH. */
        prepend("LD_PRELOAD", strchr(path, ' ') ? strrchr(path, '/') + 1 : path);
        /* Otherwise AddressSanitizer ends a program in which another library comes before it. */
        prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
    }
    return NULL;
}

bool preloads_are_wanted(const struct arguments *arguments)
{
    const struct preload *preload = preloads;

    while (preload->option && !option_given(arguments, preload->option))
        preload++;
    return preload->option;
}
