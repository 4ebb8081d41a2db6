#include "cli/settings.h"

#include "base/nearest.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    UNSUPPORTED_OPTION = 1 /* an error's code */
};

static void add(struct arguments *arguments, const struct command_option *option, const char *value)
{
    arguments->options =
        reallocate(arguments->options, arguments->option_count + 1, sizeof *arguments->options);
    arguments->options[arguments->option_count++] = (struct given_option){option, value};
}

void settings_withdraw(struct settings *settings, const char *option)
{
    struct arguments *arguments = &settings->arguments;
    int kept = 0;

    for (int i = 0; i < arguments->option_count; i++)
        if (strcmp(arguments->options[i].option->name, option) != 0)
            arguments->options[kept++] = arguments->options[i];
    arguments->option_count = kept;
}

static bool is_one_of(const char *text, const char *const words[4])
{
    for (int i = 0; i < 4; i++)
        if (strcasecmp(text, words[i]) == 0)
            return true;
    return false;
}

static struct error *set(struct settings *settings, const char *name, const char *value)
{
    const struct command_option *option = settings->command->options;
    struct nearest nearest = {.typed = name};

    for (; option->name && strcmp(option->name, name) != 0; option++)
        nearest_offer(&nearest, option->name);
    if (!option->name) {
        struct error *error =
            error_code(error_new("There is no option %s", name), UNSUPPORTED_OPTION);

        return nearest.best ? error_remedy(error, "Did you mean %s?", nearest.best) : error;
    }
    if (option->refusal)
        return error_remedy(error_code(error_new("%s is not supported", name), UNSUPPORTED_OPTION),
                            "%s", option->refusal);
    if (strcmp(name, "config") == 0)
        return error_new("One configuration file cannot name another");
    if (option->value)
        add(&settings->arguments, option, *VECTOR_ADD(&settings->values) = copy_string(value));
    else if (is_one_of(value, (const char *[]){"true", "yes", "on", "1"}))
        add(&settings->arguments, option, "");
    else if (is_one_of(value, (const char *[]){"false", "no", "off", "0"}))
        settings_withdraw(settings, name);
    else
        return error_new("%s is yes or no, not \"%s\"", name, value);
    return NULL;
}

static char *trim(char *text)
{
    char *end = text + strlen(text);

    while (end > text && isspace((unsigned char)end[-1]))
        *--end = '\0';
    return text + strspn(text, " \t");
}

/* A comment starts a line, or follows a space. */
static void cut_comment(char *line)
{
    for (char *at = line; (at = strpbrk(at, ";#")); at++) {
        if (at == line || isspace((unsigned char)at[-1])) {
            *at = '\0';
            return;
        }
    }
}

static char *unquote(char *text)
{
    size_t length = strlen(text);

    if (length < 2 || !strchr("\"'", *text) || text[length - 1] != *text)
        return text;
    text[length - 1] = '\0';
    return text + 1;
}

enum section {
    SECTION_NONE,
    SECTION_OURS,
    SECTION_OTHER,
};

static struct error *read_line(struct settings *settings, char *line, enum section *section)
{
    cut_comment(line);
    line = trim(line);
    if (*line == '[' && line[strlen(line) - 1] == ']') {
        line[strlen(line) - 1] = '\0';
        *section =
            strcasecmp(trim(line + 1), settings->section) == 0 ? SECTION_OURS : SECTION_OTHER;
        return NULL;
    }
    if (!*line || *section == SECTION_OTHER)
        return NULL;
    if (*section == SECTION_NONE)
        return error_remedy(error_new("This line is in no section"), "Put [%s] above it.",
                            settings->section);

    char *name = strsep(&line, "=");

    return line ? set(settings, trim(name), unquote(trim(line)))
                : error_new("This line is not of the form NAME=VALUE");
}

DEFINE_CLEANUP(FILE *, fclose)

static struct error *read_file(struct settings *settings, const char *path, bool required)
{
    AUTO(fclose) FILE *file = fopen(path, "re");
    AUTO_FREE char *line = NULL;
    enum section section = SECTION_NONE;
    size_t capacity = 0;
    ssize_t length;

    if (!file)
        return !required && (errno == ENOENT || errno == ENOTDIR || errno == EACCES)
                   ? NULL
                   : error_system(errno, "Cannot read %s", path);
    for (int number = 1; (length = getline(&line, &capacity, file)) > 0; number++) {
        size_t skipped = strncmp(line, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;

        if (memchr(line, '\0', length))
            return error_remedy(error_new("%s is not plain text", path), "Save it as UTF-8.");

        struct error *error =
            error_prefix(read_line(settings, line + skipped, &section), "%s:%d", path, number);

        if (error && (required || error->code != UNSUPPORTED_OPTION))
            return error;
        error_warn(error);
    }
    return ferror(file) ? error_system(errno, "Cannot read %s", path) : NULL;
}

struct error *settings_add_variable(struct settings *settings, const char *variable,
                                    const char *option)
{
    const char *value = getenv(variable);

    return value && *value ? error_prefix(set(settings, option, value), "%s", variable) : NULL;
}

struct error *settings_add_usual_files(struct settings *settings)
{
    const char *home = getenv("LTTNG_HOME") ?: getenv("HOME");
    AUTO_FREE char *own_file = home ? format_string("%s/.lttng/lttng.conf", home) : NULL;

    TRY(read_file(settings, "/etc/lttng/lttng.conf", false));
    return own_file ? read_file(settings, own_file, false) : NULL;
}

struct error *settings_add_typed(struct settings *settings, const struct arguments *typed)
{
    if (option_given(typed, "config"))
        TRY(read_file(settings, option_value(typed, "config"), true));
    for (int i = 0; i < typed->option_count; i++)
        add(&settings->arguments, typed->options[i].option, typed->options[i].value);
    return NULL;
}

void settings_free(struct settings *settings)
{
    arguments_free(&settings->arguments);
    string_vector_free(&settings->values);
}
