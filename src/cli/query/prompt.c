#include "cli/query/prompt.h"

#include "base/starts_with.h"

#include <editline/readline.h>
#include <locale.h>
#include <signal.h>
#include <sqlite3.h>

#define HELP                                                                              \
    "End a statement with ; or an empty line. Tab completes names, and Ctrl-C cancels.\n" \
    "  .tables [PATTERN]  List the tables and their columns\n"                            \
    "  .format FORMAT     Print rows as table, csv or jsonl\n"                            \
    "  .quit              Leave, as Ctrl-D does\n"

/* Neither a signal's handler nor libedit's completion takes a context. */
static struct sql_database *database;
static volatile sig_atomic_t is_cancelled;
static string_vector known_names;

static void cancel(int number)
{
    (void)number;
    is_cancelled = true;
    sql_interrupt(database);
}

static void ignore_columns(void *context, const struct row_column *columns, size_t count)
{
    (void)context, (void)columns, (void)count;
}

static bool keep_name(void *context, const struct row_cell *cells)
{
    /* Completion shows a name as it is, so one that a terminal would act on is left out. */
    for (size_t i = 0; i < cells->length; i++) {
        if (cells->text[i] < ' ' || cells->text[i] > '~')
            return true;
    }
    *VECTOR_ADD((string_vector *)context) = copy_bytes(cells->text, cells->length);
    return true;
}

static char *next_completion(const char *start, int is_continued)
{
    static size_t next;

    for (next = is_continued ? next : 0; next < known_names.count;) {
        const char *name = known_names.items[next++];

        if (starts_with(name, start) || (*name == '"' && starts_with(name + 1, start)))
            return copy_string(name);
    }
    return NULL;
}

static char **complete_name(const char *start, int begin, int end)
{
    (void)begin, (void)end;
    /* Or else it would go on to the names of files. */
    rl_attempted_completion_over = true;
    return rl_completion_matches(start, next_completion);
}

static void prepare_completion(void)
{
    static char breaks[] = " \t\n(),=<>+*/;.";

    error_free(sql_run(database,
                       "SELECT iif(name GLOB '*[^a-zA-Z0-9_]*', '\"' || name || '\"', name) "
                       "FROM (SELECT name FROM tables UNION SELECT name FROM columns)",
                       &(struct sql_receiver){&known_names, ignore_columns, .on_row = keep_name}));
    rl_basic_word_break_characters = rl_completer_word_break_characters = breaks;
    rl_attempted_completion_function = complete_name;
}

static struct error *run_directive(struct answers *answers, char *line, bool *leaves)
{
    const char *name = strtok(line, " \t;"), *word = strtok(NULL, " \t;\"");

    if (strcmp(name, ".tables") == 0 || strcmp(name, ".schema") == 0)
        return answers_list_tables(answers, word ?: "*");
    if (strcmp(name, ".format") == 0 && word)
        return row_format_find(word, &answers->printer.format);
    *leaves = strcmp(name, ".quit") == 0 || strcmp(name, ".exit") == 0;
    if (!*leaves)
        fputs(HELP, stderr);
    return NULL;
}

/* False once the user has left. */
static bool take_line(struct answers *answers, struct buffer *sql, char *line)
{
    const bool is_blank = !line[strspn(line, " \t")];
    AUTO(error_free) struct error *error = NULL;
    bool leaves = false;

    answers->follows_table = false;
    if (!sql->size && *line == '.') {
        add_history(line);
        error = run_directive(answers, line, &leaves);
    } else if (!is_blank) {
        buffer_printf(sql, "%s%s", sql->size ? "\n" : "", line);
    }
    if (sql->size && (is_blank || sqlite3_complete(sql->data))) {
        add_history(sql->data);
        error = answers_print(answers, sql->data);
        sql->size = 0;
    }
    if (error)
        error_print(error, "Error");
    return !leaves;
}

void prompt_for_queries(struct answers *answers)
{
    AUTO_BUFFER struct buffer sql = {0};

    database = answers->database;
    setlocale(LC_CTYPE, "");
    sigaction(SIGINT, &(struct sigaction){.sa_handler = cancel}, NULL);
    /* The rows may be going to a file. */
    rl_outstream = stderr;
    prepare_completion();
    fputs(HELP, stderr);
    for (bool stays = true; stays && !answers->output.failure;) {
        is_cancelled = false;

        AUTO_FREE char *line = readline(sql.size ? "    ...> " : "sillage> ");

        if (!line) {
            fputs("\n", stderr);
            sql.size = 0;
        }
        stays = line ? take_line(answers, &sql, line) : is_cancelled;
    }
    signal(SIGINT, SIG_DFL);
    string_vector_free(&known_names);
}
