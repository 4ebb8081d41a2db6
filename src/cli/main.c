#include "cli/command.h"
#include "cli/prefix.h"

#include <stdio.h>
#include <string.h>

static struct error *run(int argc, char **argv, struct arguments *arguments)
{
    const struct command *command;
    bool wants_help;

    if (argc < 2 || strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
        print_command_list();
        arguments->exit_status = argc < 2;
        return NULL;
    }
    TRY(command_find(argv[1], &command));
    TRY(arguments_parse(command, argc - 1, argv + 1, arguments, &wants_help));
    if (wants_help)
        print_command_help(command);
    else if (command->program)
        return become_private_program(command->program, argv + 1);
    else
        TRY(command->run(arguments));
    if (fflush(stdout) != 0)
        return error_system(errno, "Cannot write to standard output");
    return NULL;
}

int main(int argc, char **argv)
{
    struct arguments arguments = {0};
    AUTO(error_free) struct error *error = run(argc, argv, &arguments);

    if (error)
        error_print(error, "Error");
    arguments_free(&arguments);
    return arguments.exit_status ?: error != NULL;
}
