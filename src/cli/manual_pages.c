/* Manual pages, made from the table of commands. */
#include "cli/command.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* Text between backquotes becomes bold, and nothing in it can be taken for a request. */
static void put_text(FILE *page, const char *text, size_t length)
{
    bool is_code = false;

    for (size_t i = 0; i < length; i++) {
        if ((!i || text[i - 1] == '\n') && text[i] != '\n')
            fputs("\\&", page);
        if (text[i] == '`')
            fputs((is_code = !is_code) ? "\\fB" : "\\fR", page);
        else if (text[i] == '\\')
            fputs("\\e", page);
        else if (text[i] == '-')
            fputs("\\-", page);
        else if (text[i] == '\'')
            fputs("\\(aq", page);
        else if (text[i] == '\n')
            fputs(text[i + 1] == '\n'        ? "\n.sp\n"
                  : i && text[i - 1] == '\n' ? ""
                                             : "\n.br\n",
                  page);
        else
            fputc(text[i], page);
    }
}

static void put_line(FILE *page, const char *text)
{
    put_text(page, text, strlen(text));
    fputc('\n', page);
}

static void put_head(FILE *page, const char *name, const char *summary)
{
    fputs(".TH ", page);
    for (const char *letter = name; *letter; letter++)
        fputc(toupper(*letter), page);
    fprintf(page,
            " 1 \"\" \"Sillage " SILLAGE_RELEASE "\"\n.nr HY 0\n.nh\n.ad l\n.SH NAME\n%s \\- ",
            name);
    put_line(page, summary);
    fputs(".SH SYNOPSIS\n", page);
}

static void put_option(FILE *page, const struct command_option *option)
{
    fputs(".TP\n\\fB", page);
    if (option->letter)
        fprintf(page, "\\-%c\\fR, \\fB", option->letter);
    fputs("\\-\\-", page);
    put_text(page, option->name, strlen(option->name));
    fprintf(page, "\\fR%s\\fI%s\\fR\n", option->value && option->value[0] != '[' ? "=" : "",
            option->value ?: "");
    put_line(page, option->refusal ?: option->help);
}

static void put_options(FILE *page, const struct command *command, bool refused)
{
    const char *heading = refused ? ".SH OPTIONS THAT ARE NOT SUPPORTED\n" : ".SH OPTIONS\n";

    FOR_EACH_OPTION(option, command) {
        if (!!option->refusal == refused) {
            fputs(heading, page);
            heading = "";
            put_option(page, option);
        }
    }
}

static void put_command(FILE *page, const char *name, const struct command *command)
{
    AUTO_FREE char *forms = copy_string(command->synopsis ?: "");

    put_head(page, name, command->summary);
    for (char *rest = forms, *form; (form = strsep(&rest, "\n"));) {
        fprintf(page, ".SY \"sillage %s\"\n", command->name);
        put_line(page, *form ? form : " ");
        fputs(".YS\n", page);
    }
    fputs(".SH DESCRIPTION\n", page);
    put_line(page, command->description ?: command->summary);
    put_options(page, command, false);
    put_options(page, command, true);
    fputs(".SH SEE ALSO\n.BR sillage (1)\n", page);
}

static void put_overview(FILE *page)
{
    put_head(page, "sillage", "Trace programs and the Linux kernel");
    fputs(".B sillage\nCOMMAND [OPTION]...\n.SH DESCRIPTION\n", page);
    put_line(page, "Sillage records events of programs and of the kernel into CTF traces, and "
                   "shows where their time went. Start with `sillage record -- ./program`, and "
                   "then `sillage report`. It also takes the commands of LTTng.");
    fputs(".SH COMMANDS\n", page);
    for (const struct command *const *row = commands; *row; row++) {
        fprintf(page, ".TP\n.BR sillage-%s (1)\n", (*row)->name);
        put_line(page, (*row)->summary);
    }
}

/* With no command, writes the overview. */
static struct error *write_page(const char *folder, const struct command *command)
{
    AUTO_FREE char *name =
        format_string("sillage%s%s", command ? "-" : "", command ? command->name : "");
    AUTO_FREE char *path = format_string("%s/%s.1", folder, name);
    FILE *page = fopen(path, "we");

    if (!page)
        return error_system(errno, "Cannot create %s", path);
    if (command)
        put_command(page, name, command);
    else
        put_overview(page);

    bool has_failed = ferror(page);
    return fclose(page) != 0 || has_failed ? error_system(errno, "Cannot write %s", path) : NULL;
}

struct error *write_manual_pages(const char *folder)
{
    mkdir(folder, 0777);
    for (const struct command *const *row = commands; *row; row++)
        TRY(write_page(folder, *row));
    return write_page(folder, NULL);
}
