#include "cli/command.h"
#include "cli/result.h"

#include <stdio.h>
#include <string.h>

enum {
    PAGE_WIDTH = 80,
    OPTION_COLUMN = 30
};

/* Prints text from `column`, folded at spaces, with later lines indented to that column. */
static void print_folded(const char *text, int column)
{
    for (;;) {
        int length = (int)strcspn(text, "\n");

        if (column + length > PAGE_WIDTH) {
            const char *space = memrchr(text, ' ', PAGE_WIDTH - column + 1);
            length = space ? (int)(space - text) : (int)strcspn(text, " \n");
        }
        printf("%.*s\n", length, text);
        if (!text[length])
            return;
        text += length + 1;
        printf("%*s", column, "");
    }
}

static void print_option(const struct command_option *option)
{
    int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");

    width += printf("--%s", option->name);
    if (option->value)
        width += printf(option->value[0] == '[' ? "%s" : "=%s", option->value);
    if (width + 2 > OPTION_COLUMN) {
        putchar('\n');
        width = 0;
    }
    printf("%*s", OPTION_COLUMN - width, "");
    print_folded(option->help, OPTION_COLUMN);
}

void print_command_help(const struct command *command)
{
    const char *form = command->synopsis ?: "";

    for (const char *lead = "usage:";; lead = "") {
        int length = (int)strcspn(form, "\n");

        printf("%6s sillage %s%s%.*s\n", lead, command->name, length ? " " : "", length, form);
        if (!form[length])
            break;
        form += length + 1;
    }
    putchar('\n');
    print_folded(command->description ?: command->summary, 0);
    if (next_option(command, NULL))
        putchar('\n');
    FOR_EACH_OPTION(option, command)
        if (!option->refusal)
            print_option(option);
}

void print_command_list(void)
{
    puts("usage: sillage COMMAND [OPTION]...\n");
    for (const struct command *const *row = commands; *row; row++)
        printf("  %-18s%s\n", (*row)->name, (*row)->summary);
    puts("\nBefore the name of a session command:");
    for (const struct command_option *option = general_options; option->name; option++)
        if (!option->refusal)
            print_option(option);
    puts("\nStart with `sillage record -- ./program`. `sillage help COMMAND` tells more.");
}

static struct error *run_help(struct arguments *arguments)
{
    const struct command *command;

    TRY(options_exclusive(arguments, "manual-pages", "complete", NULL));
    if (option_given(arguments, "manual-pages"))
        return write_manual_pages(option_value(arguments, "manual-pages"));
    if (option_given(arguments, "complete")) {
        print_completions(arguments->operands, arguments->operand_count);
        return NULL;
    }
    if (arguments->operand_count > 1)
        return error_new("`help` did not expect the argument \"%s\"", arguments->operands[1]);
    if (!arguments->operand_count) {
        print_command_list();
        return NULL;
    }
    TRY(command_find(arguments->operands[0], &command));
    print_command_help(command);
    return NULL;
}

static const struct command_option options[] = {
    {"manual-pages", 0, "DIR", "Write a manual page for each command into DIR",
     .completion = COMPLETE_PATH},
    {"complete", .help = "Tell a shell's completion script what fits the last of the words given"},
    {0},
};

const struct command help_command = {
    .name = "help",
    .synopsis = "[COMMAND]",
    .summary = "Describe a command, or list them all",
    .options = options,
    .most_operands = ANY_OPERANDS,
    .run = run_help,
};
