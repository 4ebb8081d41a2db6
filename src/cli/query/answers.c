#include "cli/query/answers.h"

#include <sqlite3.h>

static void on_columns(void *context, const struct row_column *columns, size_t count)
{
    struct answers *answers = context;

    if (!answers->output.file && !answers->failure)
        answers->failure = output_open(&answers->output, answers->path, false);
    if (answers->failure)
        return;
    answers->printer.for_terminal = answers->output.is_terminal;
    if (answers->follows_table)
        buffer_append_string(&answers->output.pending, "\n");
    answers->follows_table = answers->printer.format == ROWS_AS_TABLE;
    row_printer_begin(&answers->printer, columns, count);
}

static bool on_row(void *context, const struct row_cell *cells)
{
    struct answers *answers = context;

    if (answers->failure)
        return false;
    row_printer_add(&answers->printer, cells);
    return output_keep_up(&answers->output);
}

static void on_end(void *context)
{
    struct answers *answers = context;

    row_printer_end(&answers->printer);
    output_flush(&answers->output);
}

static void on_caveat(void *context, const char *caveat)
{
    output_warn(&((struct answers *)context)->output, error_new("%s", caveat));
}

struct error *answers_print(struct answers *answers, const char *sql)
{
    answers->printer.out = &answers->output.pending;

    struct error *error =
        sql_run(answers->database, sql,
                &(struct sql_receiver){answers, on_columns, on_row, on_end, on_caveat});

    if (!answers->failure)
        return error;
    error_free(error);
    return TAKE(answers->failure);
}

struct error *answers_list_tables(struct answers *answers, const char *pattern)
{
    char *sql = sqlite3_mprintf("SELECT name, columns FROM tables WHERE name GLOB %Q", pattern);
    struct error *error = sql ? answers_print(answers, sql) : error_new("Out of memory");

    sqlite3_free(sql);
    return error;
}
