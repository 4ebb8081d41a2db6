/* Where `sillage`, `lttng` and their other names start: finds the command and runs it. */
#include "base/prefix.h"
#include "base/starts_with.h"
#include "cli/result.h"

#include <stdio.h>

/* Under these names, the program is one command. */
static const struct {
    const char *program, *command;
} look_alikes[] = {
    {"lttng-crash", "crash"},
    {"lttng-sessiond", "daemon"},
};

static struct error *run_parsed(const struct command *command, char **argv,
                                struct arguments *arguments)
{
    if (general.format != FORMAT_TEXT && !command->has_result)
        return error_new("--mi and --json cannot come before `%s`", command->name);
    if (command->program)
        return become_private_program(command->program, argv);
    if (!command->has_result)
        return command->run(arguments);
    if (option_given(arguments, "json") && general.format == FORMAT_XML)
        return error_new("--mi and --json exclude each other");
    if (option_given(arguments, "json"))
        general.format = FORMAT_JSON;

    struct error *error = command->run(arguments);

    result_finish(command->name, !error && !arguments->exit_status, error);
    return error;
}

static struct error *run_command(const char *name, int argc, char **argv,
                                 struct arguments *arguments)
{
    const struct command *command;
    struct error *error = command_find(name, &command);
    bool wants_help;

    if (error) {
        arguments->exit_status = EXIT_UNDEFINED;
        return error;
    }
    if (argc == 2 && strcmp(argv[1], "--list-options") == 0) {
        puts("--help\n-h");
        print_option_names(command);
        return NULL;
    }
    error = arguments_parse(command, argc, argv, arguments, &wants_help);
    /* Operands are only set once every option has been understood. */
    if (error && command->has_result && !arguments->operands)
        arguments->exit_status = EXIT_UNDEFINED;
    if (!error && wants_help)
        print_command_help(command);
    else if (!error)
        error = run_parsed(command, argv, arguments);
    if (error && command->error_status)
        arguments->exit_status = command->error_status;
    return error;
}

static struct error *run(int argc, char **argv, struct arguments *before,
                         struct arguments *arguments)
{
    const struct command program = {program_invocation_short_name, .options = general_options,
                                    .most_operands = ANY_OPERANDS, .options_end_at_operand = true};
    bool wants_help;

    general.as_lttng = starts_with(program.name, "lttng");
    for (size_t i = 0; i < COUNT_OF(look_alikes); i++)
        if (strcmp(program.name, look_alikes[i].program) == 0)
            return run_command(look_alikes[i].command, argc, argv, arguments);

    TRY(arguments_parse(&program, argc, argv, before, &wants_help));
    TRY(general_apply(before));
    if (option_given(before, "version"))
        return run_command("version", 1, (char *[]){"version", NULL}, arguments);
    if (option_given(before, "list-options")) {
        puts("--help\n-h");
        print_option_names(&program);
        return NULL;
    }
    if (option_given(before, "list-commands")) {
        for (const struct command *const *row = commands; *row; row++)
            puts((*row)->name);
        return NULL;
    }
    if (wants_help || !before->operand_count) {
        print_command_list();
        arguments->exit_status = !wants_help;
        return NULL;
    }
    return run_command(before->operands[0], before->operand_count, before->operands, arguments);
}

int main(int argc, char **argv)
{
    struct arguments before = {0}, arguments = {0};
    AUTO(error_free) struct error *error = run(argc, argv, &before, &arguments);

    if (fflush(stdout) != 0 && !error)
        error = error_system(errno, "Cannot write to standard output");
    if (error)
        error_print(error, "Error");
    arguments_free(&before);
    arguments_free(&arguments);
    return arguments.exit_status ?: error != NULL;
}
