#include "base/prefix.h"
#include "cli/command.h"

#include <stdio.h>
#include <string.h>

static void print_export(const char *variable, const char *value)
{
    printf("export %s='", variable);
    for (; *value; value++) {
        if (*value == '\'')
            fputs("'\\''", stdout);
        else
            putchar(*value);
    }
    puts("'");
}

/*
 * clang searches LIBRARY_PATH after the system's folders, where LTTng's own library may be. This
 * variable has it edit its command line, and a leading # has it do so quietly.
 */
static void redirect_clang(void)
{
    static const char variable[] = "CCC_OVERRIDE_OPTIONS";
    static const char edit[] = "s/^-llttng-ust$/-lsillage-lttng-ust/";
    const char *current = getenv(variable) ?: "";
    AUTO_FREE char *value = format_string("%s %s", *current ? current : "#", edit);

    print_export(variable, strstr(current, edit) ? current : value);
}

static struct error *run_env(struct arguments *arguments)
{
    (void)arguments;
    for (const struct search_path *path = search_paths; path->variable; path++) {
        AUTO_FREE char *value = NULL;

        TRY(search_path_value(path, &value));
        print_export(path->variable, value);
    }
    redirect_clang();
    return NULL;
}

const struct command env_command = {
    .name = "env",
    .summary = "Print shell settings that put Sillage in LTTng's place",
    .description =
        "After `eval \"$(sillage env)\"`, the shell's compilers, pkg-config and programs "
        "find Sillage's headers, libraries and commands first, under both its own names "
        "and LTTng's.",
    .run = run_env,
};
