#include "cli/command.h"
#include "cli/prefix.h"

#include <stdio.h>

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

static struct error *run_env(struct arguments *arguments)
{
    (void)arguments;
    for (const struct search_path *path = search_paths; path->variable; path++) {
        AUTO_FREE char *value = NULL;

        TRY(search_path_value(path, &value));
        print_export(path->variable, value);
    }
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
