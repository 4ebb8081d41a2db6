#include "views/sql/access.h"

#include "base/sorted.h"
#include "views/sql/store.h"

#include <sys/param.h>

/* A table's size is not known without reading it, so these only rank the ways to read it. */
#define TABLE_ROWS 1e7
#define SHARE_OF_ONE_VALUE 1e-5
#define SHARE_OF_COARSE_VALUE 0.1
#define SHARE_BETWEEN_BOUNDS 1e-4
#define SHARE_OF_OTHER 0.5
#define LOOKUP_COST 20

/* What sqlite3_vtab_distinct() gives. */
#define FOR_GROUP_BY 1

#define STEPS_BETWEEN_CHECKS 10000

static unsigned outcomes_of(int operator)
{
    switch (operator) {
    case SQLITE_INDEX_CONSTRAINT_EQ:
        return IF_EQUAL;
    case SQLITE_INDEX_CONSTRAINT_NE:
        return IF_BELOW | IF_ABOVE;
    case SQLITE_INDEX_CONSTRAINT_LT:
        return IF_BELOW;
    case SQLITE_INDEX_CONSTRAINT_LE:
        return IF_BELOW | IF_EQUAL;
    case SQLITE_INDEX_CONSTRAINT_GT:
        return IF_ABOVE;
    case SQLITE_INDEX_CONSTRAINT_GE:
        return IF_ABOVE | IF_EQUAL;
    default:
        return 0;
    }
}

static bool is_text(const struct row_column *column)
{
    return column->type == ROW_TEXT || column->type == ROW_JSON;
}

static bool make_term(const struct row_table *table, sqlite3_index_info *index, int nth,
                      struct sql_term *term)
{
    const struct sqlite3_index_constraint *constraint = &index->aConstraint[nth];
    const int operator= constraint->op;
    sqlite3_value *literal;

    if (!constraint->usable || constraint->iColumn < 0)
        return false;

    const struct row_column *column = &table->columns.items[constraint->iColumn];
    const bool is_name =
        table->name_value && table->origins.items[constraint->iColumn].own == table->name_value;
    *term = (struct sql_term){constraint->iColumn, operator, outcomes_of(operator),
                              sqlite3_vtab_in(index, nth, -1),
                              sqlite3_vtab_rhs_value(index, nth, &literal) != SQLITE_OK};
    if (operator== SQLITE_INDEX_CONSTRAINT_GLOB || operator== SQLITE_INDEX_CONSTRAINT_LIKE)
        return is_name && !term->varies;
    /* SQLite does not tell the collation of a `!=`. */
    if (!term->outcomes || column->type == ROW_ANY ||
        (is_text(column) && operator== SQLITE_INDEX_CONSTRAINT_NE) ||
        strcasecmp(sqlite3_vtab_collation(index, nth), "BINARY") != 0)
        return false;
    /* If it took any other list, SQLite would read the table once for each item. */
    if (term->is_list)
        term->outcomes = 0;
    return !term->is_list || (is_name && sqlite3_vtab_in(index, nth, true));
}

static bool has_both_bounds(const struct sql_access *access, size_t column)
{
    unsigned outcomes = IF_BELOW | IF_ABOVE;

    VECTOR_FOR_EACH(term, &access->terms) {
        if (term->column == column && term->outcomes)
            outcomes &= term->outcomes;
    }
    return !outcomes;
}

bool sql_access_seeks(const struct sql_access *access)
{
    return access->table->follows_time && has_both_bounds(access, 0);
}

static void estimate(const struct sql_access *access, sqlite3_index_info *index)
{
    double rows = TABLE_ROWS;
    bool is_lookup = false;

    VECTOR_FOR_EACH(term, &access->terms) {
        const bool is_coarse = access->table->columns.items[term->column].is_coarse;

        is_lookup |= term->varies && term->outcomes;
        if (term->operator== SQLITE_INDEX_CONSTRAINT_EQ)
            rows *= is_coarse || !term->varies ? SHARE_OF_COARSE_VALUE : SHARE_OF_ONE_VALUE;
        else if (term->varies && term->outcomes & IF_BELOW && has_both_bounds(access, term->column))
            rows *= SHARE_BETWEEN_BOUNDS;
        else
            rows *= SHARE_OF_OTHER;
    }
    index->estimatedRows = (sqlite3_int64)MAX(rows, 1);
    /* Literals spare little reading, so two scans for the sides of an OR cost more than one. */
    index->estimatedCost = is_lookup ? rows + LOOKUP_COST : TABLE_ROWS + rows / 2;
}

static void take_groups(struct sql_access *access, const sqlite3_index_info *index)
{
    for (int i = 0; i < index->nOrderBy; i++) {
        const size_t column = index->aOrderBy[i].iColumn;
        const size_t place = BISECT(used, &access->columns, *used < column);

        /* It is the row's key. */
        if (place == access->columns.count) {
            VECTOR_FREE(&access->keys);
            return;
        }
        *VECTOR_ADD(&access->keys) = (struct group_key){place, index->aOrderBy[i].desc};
    }
}

struct sql_access *sql_access_choose(const struct row_table *table, sqlite3_index_info *index)
{
    struct sql_access *access = NEW(struct sql_access);

    access->table = table;
    /* The last bit stands for all the columns from there on. */
    for (size_t i = 0; i < table->columns.count; i++) {
        if (index->colUsed >> MIN(i, 63) & 1)
            *VECTOR_ADD(&access->columns) = i;
    }
    for (int i = 0; i < index->nConstraint; i++) {
        struct sql_term term;

        if (make_term(table, index, i, &term)) {
            *VECTOR_ADD(&access->terms) = term;
            index->aConstraintUsage[i].argvIndex = (int)access->terms.count;
        }
    }
    access->is_in_order = table->follows_time && index->nOrderBy == 1 &&
                          index->aOrderBy->iColumn == 0 && !index->aOrderBy->desc;
    if (!access->is_in_order && sqlite3_vtab_distinct(index) == FOR_GROUP_BY)
        take_groups(access, index);
    index->orderByConsumed = access->is_in_order || access->keys.count;
    estimate(access, index);
    return access;
}

void sql_access_free(struct sql_access *access)
{
    row_store_free(access->store);
    VECTOR_FREE(&access->columns);
    VECTOR_FREE(&access->terms);
    VECTOR_FREE(&access->keys);
    free(access);
}

struct row_cell sql_value_cell(sqlite3_value *value)
{
    switch (sqlite3_value_type(value)) {
    case SQLITE_NULL:
        return (struct row_cell){0};
    case SQLITE_INTEGER:
        return integer_cell(sqlite3_value_int64(value));
    case SQLITE_FLOAT:
        return (struct row_cell){CELL_REAL, .real = sqlite3_value_double(value)};
    default: {
        const char *text = (const char *)sqlite3_value_text(value);

        return text_cell(text ?: "", sqlite3_value_bytes(value));
    }
    }
}

bool sql_term_value(const struct sql_access *access, const struct sql_term *term,
                    sqlite3_value *value, struct row_cell *cell)
{
    const bool wants_text = is_text(&access->table->columns.items[term->column]);
    const int type = wants_text ? sqlite3_value_type(value) : sqlite3_value_numeric_type(value);

    *cell = sql_value_cell(value);
    return type == SQLITE_NULL || (type != SQLITE_BLOB && wants_text == (type == SQLITE_TEXT));
}

static int is_set(void *flag)
{
    return *(const _Atomic bool *)flag;
}

void sql_watch_flag(sqlite3 *connection, const _Atomic bool *is_interrupted)
{
    sqlite3_progress_handler(connection, STEPS_BETWEEN_CHECKS, is_set, (void *)is_interrupted);
}
