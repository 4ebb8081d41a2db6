/* Parses a command line by a command's table of options, and reads the values. */
#include "cli/command.h"

#include "base/buffer.h"
#include "base/nearest.h"
#include "base/units.h"
#include "base/vector.h"

#include <ctype.h>
#include <getopt.h>
#include <stdio.h>

/* getopt_long returns a row's letter, or for those without one a number from this on. */
enum {
    FIRST_LONG_ONLY = 256
};

const struct command_option *next_option(const struct command *command,
                                         const struct command_option *option)
{
    static const struct command_option json = {"json", .help = JSON_HELP};

    if (option == &json)
        return NULL;
    option = option ? option + 1 : command->options;
    return option && option->name ? option : command->has_result ? &json : NULL;
}

static const struct command_option *option_by_key(const struct command *command, int key)
{
    int long_only = FIRST_LONG_ONLY;

    FOR_EACH_OPTION(option, command)
        if ((option->letter ?: long_only++) == key)
            return option;
    return NULL;
}

static struct error *unknown_option(const struct command *command, const char *word)
{
    if (optopt)
        return error_remedy(error_new("`%s` has no option -%c", command->name, optopt),
                            "See `sillage help %s`.", command->name);

    AUTO_FREE char *name = copy_bytes(word + 2, strcspn(word + 2, "="));
    struct nearest nearest = {.typed = name};
    struct error *error = error_new("`%s` has no option --%s", command->name, name);

    FOR_EACH_OPTION(option, command)
        nearest_offer(&nearest, option->name);
    return nearest.best ? error_remedy(error, "Did you mean --%s?", nearest.best)
                        : error_remedy(error, "See `sillage help %s`.", command->name);
}

static struct error *misused_option(const struct command *command, const char *word)
{
    const struct command_option *option = option_by_key(command, optopt);

    if (!option)
        return unknown_option(command, word);
    if (option->value)
        return error_new("--%s needs a value: --%s=%s", option->name, option->name, option->value);
    return error_new("--%s takes no value", option->name);
}

static int argument_kind(const struct command_option *option)
{
    if (!option->value)
        return no_argument;
    return option->value[0] == '[' ? optional_argument : required_argument;
}

/* As in LTTng, an optional value may be the next word, unless that could be an operand. */
static const char *take_value(const struct command *command, const struct command_option *option,
                              char **argv)
{
    const char *next = argv[optind];

    if (!option->value || optarg)
        return option->value ? optarg : "";
    if (!next || *next == '-' || (command->most_operands && !isdigit((unsigned char)*next)))
        return "";
    return argv[optind++];
}

struct error *arguments_parse(const struct command *command, int argc, char **argv,
                              struct arguments *arguments, bool *wants_help)
{
    AUTO_BUFFER struct buffer rows = {0}, letters = {0};
    VECTOR(struct given_option) given = {0};
    int long_only = FIRST_LONG_ONLY;

    buffer_append_string(&letters, command->options_end_at_operand ? "+:h" : ":h");
    FOR_EACH_OPTION(option, command) {
        const struct option row = {option->name, argument_kind(option), NULL,
                                   option->letter ?: long_only++};

        buffer_append(&rows, &row, sizeof row);
        if (option->letter)
            buffer_printf(&letters, "%c%.*s", option->letter, row.has_arg, "::");
    }

    const struct option last_rows[] = {{"help", no_argument, NULL, 'h'}, {0}};
    buffer_append(&rows, last_rows, sizeof last_rows);
    *arguments = (struct arguments){0};
    *wants_help = false;
    optind = 0;
    for (int key; (key = getopt_long(argc, argv, letters.data, (void *)rows.data, NULL)) != -1;) {
        const struct command_option *option = option_by_key(command, key);

        if (key == 'h') {
            *wants_help = true;
            return NULL;
        }
        if (!option)
            return misused_option(command, argv[optind - 1]);
        if (option->refusal)
            return error_remedy(error_new("--%s is not supported", option->name), "%s",
                                option->refusal);
        *VECTOR_ADD(&given) = (struct given_option){option, take_value(command, option, argv)};
        arguments->options = given.items;
        arguments->option_count++;
    }
    arguments->operands = argv + optind;
    arguments->operand_count = argc - optind;
    if (command->most_operands != ANY_OPERANDS && arguments->operand_count > command->most_operands)
        return error_remedy(error_new("`%s` did not expect the argument \"%s\"", command->name,
                                      arguments->operands[command->most_operands]),
                            "See `sillage help %s`.", command->name);
    return NULL;
}

void arguments_free(struct arguments *arguments)
{
    free(TAKE(arguments->options));
}

const char *option_value(const struct arguments *arguments, const char *name)
{
    for (int i = arguments->option_count - 1; i >= 0; i--)
        if (strcmp(arguments->options[i].option->name, name) == 0)
            return arguments->options[i].value;
    return NULL;
}

static struct error *bad_value(const char *name, const char *value, const char *expected)
{
    return error_remedy(error_new("--%s cannot be \"%s\"", name, value), "Give %s.", expected);
}

struct error *option_count(const struct arguments *arguments, const char *name, uint64_t *count)
{
    const char *value = option_value(arguments, name);

    return !value || parse_count(value, count) ? NULL : bad_value(name, value, "a whole number");
}

struct error *option_size(const struct arguments *arguments, const char *name, uint64_t *bytes)
{
    const char *value = option_value(arguments, name);

    if (!value || parse_size(value, bytes))
        return NULL;
    return bad_value(name, value, "a whole number of bytes, such as 4096, 512k, 8M or 1G");
}

struct error *option_duration(const struct arguments *arguments, const char *name,
                              uint64_t default_unit_ns, uint64_t *nanoseconds)
{
    const char *value = option_value(arguments, name);

    if (!value || parse_duration(value, default_unit_ns, nanoseconds))
        return NULL;
    return bad_value(name, value, "a whole number and a unit, such as 200us, 50ms, 10s, 5m or 1h");
}

struct error *option_word(const struct arguments *arguments, const char *name,
                          const char *const *words, int *place)
{
    const char *value = option_value(arguments, name);
    AUTO_BUFFER struct buffer choices = {0};

    for (int at = 0; value && words[at]; at++) {
        if (strcmp(value, words[at]) == 0) {
            *place = at;
            return NULL;
        }
        buffer_printf(&choices, "%s%s", !at ? "" : words[at + 1] ? ", " : " or ", words[at]);
    }
    return value ? bad_value(name, value, choices.data) : NULL;
}

struct error *options_exclusive(const struct arguments *arguments, ...)
{
    const char *first = NULL, *second = NULL;
    va_list names;

    va_start(names, arguments);
    for (const char *name; !second && (name = va_arg(names, const char *));)
        if (option_given(arguments, name))
            *(first ? &second : &first) = name;
    va_end(names);
    if (!second)
        return NULL;
    return error_remedy(error_new("--%s and --%s exclude each other", first, second),
                        "Give only one of them.");
}

void print_option_names(const struct command *command)
{
    FOR_EACH_OPTION(option, command) {
        if (!option->refusal)
            printf("--%s\n", option->name);
        if (!option->refusal && option->letter)
            printf("-%c\n", option->letter);
    }
}
