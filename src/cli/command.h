/* A subcommand of `sillage`. Parsing, help, manual pages and completion all read these rows. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* What a shell should offer for an argument. */
enum completion {
    COMPLETE_NOTHING,
    COMPLETE_PATH,
    COMPLETE_PROGRAM,
    COMPLETE_SESSION,
    COMPLETE_CHANNEL,
    COMPLETE_EVENT,
    COMPLETE_TRACE, /* a path or a session */
};

struct command_option {
    const char *name;  /* without the dashes; NULL ends a table */
    char letter;       /* or 0 */
    const char *value; /* the argument's name in help, "[=NAME]" if optional, or NULL for a flag */
    const char *help;
    enum completion completion;
    const char *refusal; /* if set, the option is known but unsupported, and this says why */
};

struct given_option {
    const struct command_option *option;
    const char *value; /* "" for a flag, or for an optional value that was left out */
};

struct arguments {
    struct given_option *options; /* in the order typed */
    int option_count;
    char **operands; /* ends with NULL */
    int operand_count;
    int exit_status; /* a command may set it; if it stays 0, an error exits with 1 */
};

struct command {
    const char *name;
    const char *synopsis;    /* what follows the name; one form to a line */
    const char *summary;     /* one line, for the list of commands */
    const char *description; /* paragraphs, for help and the manual page */
    const struct command_option *options;
    int most_operands; /* or ANY_OPERANDS */
    enum completion operand_completion;
    bool options_end_at_operand; /* the operands are another program's command line */
    bool has_result;  /* it takes --json and --mi, fills in result(), and exits as LTTng does */
    int error_status; /* with which any error exits, or 0 for the usual */
    struct error *(*run)(struct arguments *arguments);
    /* In place of `run`: a private program that takes the same arguments and parses them again. */
    const char *program;
};

enum {
    ANY_OPERANDS = -1
};

#define JSON_HELP "Print the result as JSON"

/* The row after `option`, or the first after NULL. A command with a result ends with --json. */
const struct command_option *next_option(const struct command *command,
                                         const struct command_option *option);
#define FOR_EACH_OPTION(option, command) \
    for (const struct command_option *option = NULL; (option = next_option(command, option));)

/* Ends with NULL. */
extern const struct command *const commands[];

MUST_CHECK struct error *command_find(const char *name, const struct command **command);

/* argv[0] is skipped. Every command takes -h and --help, which set `*wants_help`. */
MUST_CHECK struct error *arguments_parse(const struct command *command, int argc, char **argv,
                                         struct arguments *arguments, bool *wants_help);
void arguments_free(struct arguments *arguments);

/* The last value given for an option, or NULL. */
const char *option_value(const struct arguments *arguments, const char *name);

static inline bool option_given(const struct arguments *arguments, const char *name)
{
    return option_value(arguments, name);
}

/* `given` points at each use of one option in turn. */
#define FOR_EACH_GIVEN(given, arguments, wanted)                                     \
    for (const struct given_option *given = (arguments)->options;                    \
         given && given < (arguments)->options + (arguments)->option_count; given++) \
        if (strcmp(given->option->name, wanted) == 0)

/* These leave their result alone if the option is absent. */
MUST_CHECK struct error *option_count(const struct arguments *arguments, const char *name,
                                      uint64_t *count);
MUST_CHECK struct error *option_size(const struct arguments *arguments, const char *name,
                                     uint64_t *bytes);
MUST_CHECK struct error *option_duration(const struct arguments *arguments, const char *name,
                                         uint64_t default_unit_ns, uint64_t *nanoseconds);
/* Gives the value's place in a list that ends with NULL. */
MUST_CHECK struct error *option_word(const struct arguments *arguments, const char *name,
                                     const char *const *words, int *place);
#define OPTION_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
/* Refuses more than one of the named options. The list ends with NULL. */
MUST_CHECK struct error *options_exclusive(const struct arguments *arguments, ...)
    __attribute__((sentinel));

void print_option_names(const struct command *command);
void print_command_list(void);
void print_command_help(const struct command *command);
MUST_CHECK struct error *write_manual_pages(const char *folder);
/* `words` are those after `sillage` on a command line, and the last is the one to complete. */
void print_completions(char *const *words, int count);
