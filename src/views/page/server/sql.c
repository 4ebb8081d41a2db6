/* Runs the SQL of the page's box, and gives the last statement's first rows. */
#include "views/page/server/site.h"
#include "views/sql/database.h"
#include "views/text/json.h"

enum {
    MOST_SQL_ROWS = 2000,
    MOST_SQL_BYTES = 16 << 20,
};

struct sql_result {
    json_object *answer;
    const struct row_column *columns;
    size_t column_count, row_count;
    struct buffer rows;
};

static void on_columns(void *context, const struct row_column *columns, size_t count)
{
    struct sql_result *result = context;
    json_object *names = json_object_new_array();

    result->columns = columns;
    result->column_count = count;
    result->rows.size = result->row_count = 0;
    buffer_append_string(&result->rows, "[");
    for (size_t i = 0; i < count; i++)
        json_object_array_add(names, page_text(columns[i].name, LONGEST_PAGE_TEXT));
    json_object_object_add(result->answer, "columns", names);
}

/* An integer goes as a string, since the page's numbers can't hold a time. */
static bool on_row(void *context, const struct row_cell *cells)
{
    struct sql_result *result = context;

    if (result->row_count++ == MOST_SQL_ROWS || result->rows.size > MOST_SQL_BYTES) {
        json_object_object_add(result->answer, "hasMore", json_number(true));
        return false;
    }
    buffer_append_string(&result->rows, "[");
    for (size_t i = 0; i < result->column_count; i++) {
        const bool is_integer = cells[i].type == CELL_INTEGER;

        buffer_append_string(&result->rows, is_integer ? "{\"integer\":\"" : "{\"value\":");
        cell_append_json(&result->rows, &result->columns[i], cells[i]);
        buffer_append_string(&result->rows, is_integer ? "\"}," : "},");
    }
    json_close(&result->rows, "],");
    return true;
}

static void on_caveat(void *context, const char *caveat)
{
    json_object_array_add(json_object_object_get(((struct sql_result *)context)->answer, "caveats"),
                          page_text(caveat, SIZE_MAX));
}

struct error *answer_sql(struct question *question, json_object **answer)
{
    AUTO(sql_close) struct sql_database *database = NULL;
    struct sql_result result = {.answer = *answer =
                                    JSON_OBJECT({"columns", json_object_new_array()},
                                                {"caveats", json_object_new_array()})};
    const struct sql_receiver receiver = {&result, on_columns, on_row, .on_caveat = on_caveat};

    buffer_append_string(&result.rows, "[");

    struct error *error = sql_open(&question->site->request.analysis, &database)
                              ?: sql_run(database, question_text(question, "text"), &receiver);
    json_close(&result.rows, "]");
    json_object_object_add(*answer, "rows", json_verbatim(buffer_take(&result.rows)));
    return error;
}
