#include "views/sql/functions.h"

#include "base/units.h"
#include "views/sql/ranking.h"

#include <string.h>

struct percentile_state {
    struct ranking numbers;
    double percent;
};

static void fail(sqlite3_context *context, struct error *error)
{
    AUTO_FREE char *message =
        format_string("%s%s%s", error->cause, error->remedy ? ". " : "", error->remedy ?: "");

    sqlite3_result_error(context, message, -1);
    error_free(error);
}

static bool is_number(sqlite3_value *value)
{
    const int type = sqlite3_value_numeric_type(value);

    return type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

static struct error *take_value(struct percentile_state *state, int count, sqlite3_value **values)
{
    const double percent = count == 1             ? 50
                           : is_number(values[1]) ? sqlite3_value_double(values[1])
                                                  : -1;

    if (percent < 0 || percent > 100 || (state->numbers.count && percent != state->percent))
        return error_new("percentile(X, P) takes one P from 0 to 100 for all its rows");
    state->percent = percent;
    if (sqlite3_value_type(values[0]) == SQLITE_NULL)
        return NULL;
    if (!is_number(values[0]))
        return error_new("A percentile is of numbers, and \"%.40s\" is none",
                         sqlite3_value_text(values[0]));
    return sqlite3_value_type(values[0]) == SQLITE_INTEGER
               ? ranking_add_integer(&state->numbers, sqlite3_value_int64(values[0]))
               : ranking_add_real(&state->numbers, sqlite3_value_double(values[0]));
}

static void add_to_percentile(sqlite3_context *context, int count, sqlite3_value **values)
{
    struct percentile_state *state = sqlite3_aggregate_context(context, sizeof *state);
    struct error *error = state ? take_value(state, count, values) : error_new("Out of memory");

    if (error)
        fail(context, error);
}

/* The least value that so many percent are at or below, as in a report. So it is one that occurred.
 */
static void give_percentile(sqlite3_context *context)
{
    const uint64_t whole = 100000000;
    struct percentile_state *state = sqlite3_aggregate_context(context, 0);
    struct row_cell value;

    if (!state || !state->numbers.count)
        return;

    /* In millionths of a percent, since 99.9% of 1,000 is a little more than 999 in doubles. */
    const uint64_t share = (uint64_t)(state->percent * 1e6 + 0.5), count = state->numbers.count;
    const uint64_t rank = count / whole * share + (count % whole * share + whole - 1) / whole;
    struct error *error = ranking_find(&state->numbers, rank ?: 1, &value);

    if (error)
        fail(context, error);
    else if (value.type == CELL_INTEGER)
        sqlite3_result_int64(context, value.integer);
    else
        sqlite3_result_double(context, value.real);
    ranking_free(&state->numbers);
}

static void give_shown_duration(sqlite3_context *context, int count, sqlite3_value **values)
{
    const int64_t duration = sqlite3_value_int64(values[0]);

    (void)count;
    if (is_number(values[0]))
        sqlite3_result_text(
            context,
            format_string(
                "%s%s", duration < 0 ? "-" : "",
                show_duration(duration < 0 ? -(uint64_t)duration : (uint64_t)duration).text),
            -1, free);
}

static void give_shown_time(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    if (is_number(values[0]))
        sqlite3_result_text(context, show_time_of_day(sqlite3_value_int64(values[0])).text, -1,
                            SQLITE_TRANSIENT);
}

void sql_functions_register(sqlite3 *connection)
{
    const int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;

    sqlite3_create_function(connection, "percentile", 2, flags, NULL, NULL, add_to_percentile,
                            give_percentile);
    sqlite3_create_function(connection, "median", 1, flags, NULL, NULL, add_to_percentile,
                            give_percentile);
    sqlite3_create_function(connection, "show_duration", 1, flags, NULL, give_shown_duration, NULL,
                            NULL);
    sqlite3_create_function(connection, "show_time", 1, flags, NULL, give_shown_time, NULL, NULL);
}
