/* The program behind `sillage query`. */
#include "base/starts_with.h"
#include "cli/query/prompt.h"
#include "cli/trace_arguments.h"
#include "session/locate.h"

enum {
    MOST_SQL_BYTES = 16 << 20
};

extern const struct command query_command;

/* No statement is one word, and a path that has a space in it can be told by being there. */
static char *take_sql_operand(struct arguments *arguments)
{
    for (char **operand = arguments->operands; *operand; operand++) {
        char *text = *operand;

        if (!strpbrk(text, " \t\n") || access(text, F_OK) == 0)
            continue;
        arguments->operand_count--;
        do
            operand[0] = operand[1];
        while (*++operand);
        return text;
    }
    return NULL;
}

static struct error *print_answers_to_input(struct answers *answers)
{
    AUTO_BUFFER struct buffer sql = {0};
    char block[4096];

    for (size_t size; sql.size <= MOST_SQL_BYTES && (size = fread(block, 1, sizeof block, stdin));)
        buffer_append(&sql, block, size);
    if (ferror(stdin))
        return error_system(errno, "Cannot read standard input");
    if (sql.size > MOST_SQL_BYTES)
        return error_new("The SQL is longer than %d MiB", MOST_SQL_BYTES >> 20);
    if (sql.size && strlen(sql.data) < sql.size)
        return error_remedy(error_new("The SQL holds a zero byte"), "Save it as UTF-8.");
    if (!sql.size || !sql.data[strspn(sql.data, " \t\r\n")])
        return error_remedy(error_new("There is no SQL to run"),
                            "Give it in quotes, as in: sillage query 'SELECT * FROM tables'");
    return answers_print(answers, sql.data + (starts_with(sql.data, "\xef\xbb\xbf") ? 3 : 0));
}

static struct error *answer(struct answers *answers, const struct arguments *arguments,
                            const char *sql)
{
    if (option_given(arguments, "tables"))
        return answers_list_tables(answers, "*");
    if (sql)
        return answers_print(answers, sql);
    if (!isatty(STDIN_FILENO))
        return print_answers_to_input(answers);
    prompt_for_queries(answers);
    return NULL;
}

static struct error *run(struct arguments *arguments)
{
    AUTO_STRINGS string_vector paths = {0};
    AUTO_EVENT_PAIRS event_pairs pairs = {0};
    struct analysis_request request = {.paths = &paths, .pairs = &pairs};
    AUTO(sql_close) struct sql_database *database = NULL;
    struct answers answers = {.path = option_value(arguments, "output")};
    const char *sql = take_sql_operand(arguments);

    if (sql && option_given(arguments, "tables"))
        return error_new("--tables takes no SQL, and \"%s\" is no trace", sql);
    TRY(row_format_find(option_value(arguments, "format") ?: "table", &answers.printer.format));
    TRY(read_event_pairs(arguments, &pairs));
    TRY(locate_traces(arguments->operands, arguments->operand_count, &paths));
    warn_of_unfinished_traces(&paths);
    TRY(read_time_range(arguments, &paths, &request.reading));
    TRY(sql_open(&request, &database));
    answers.database = database;

    struct error *error = answer(&answers, arguments, sql);
    return answers.output.file ? output_close(&answers.output, error) : error;
}

int main(int argc, char **argv)
{
    struct arguments arguments = {0};
    bool wants_help;
    AUTO(error_free)
    struct error *error =
        arguments_parse(&query_command, argc, argv, &arguments, &wants_help) ?: run(&arguments);

    if (error)
        error_print(error, "Error");
    arguments_free(&arguments);
    return error != NULL;
}
