#include "views/sql/mistake.h"

#include "base/nearest.h"
#include "base/shorten.h"
#include "base/starts_with.h"
#include "views/sql/functions.h"

#include <ctype.h>
#include <sys/param.h>

enum {
    /* Of a long line, so many bytes are shown on each side of the mistake. */
    SHOWN_AROUND = 60,
    MOST_LISTED_COLUMNS = 30,
};

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_' || character & 0x80;
}

/* Where the name stands by itself in the text, in any case, or NULL. */
static const char *find_name(const char *text, const char *name)
{
    for (const char *at = text; *name && (at = strcasestr(at, name)); at++) {
        if ((at == text || !is_word_character(at[-1])) && !is_word_character(at[strlen(name)]))
            return at;
    }
    return NULL;
}

static char *quoted_if_need_be(const char *name)
{
    for (const char *at = name; *at; at++) {
        if (!is_word_character(*at))
            return format_string("\"%s\"", name);
    }
    return format_string(sqlite3_keyword_check(name, (int)strlen(name)) ? "\"%s\"" : "%s", name);
}

static char *suggest(const char *name)
{
    AUTO_FREE char *quoted = quoted_if_need_be(name);

    return format_string("Did you mean %s?", quoted);
}

static char *advise_on_table(const struct row_catalog *catalog, const char *name)
{
    const char *nearest = row_catalog_nearest(catalog, name);

    return nearest ? suggest(nearest) : copy_string("SELECT * FROM tables lists them.");
}

static bool is_field_of_any(const struct row_catalog *catalog, const char *name,
                            const struct row_table **owner)
{
    VECTOR_FOR_EACH(table, &catalog->tables) {
        VECTOR_FOR_EACH(origin, &(*table)->origins) {
            *owner = *table;
            if (origin->part == PART_PAYLOAD && strcasecmp(origin->field, name) == 0)
                return true;
        }
    }
    return false;
}

static char *advise_on_column(const struct row_catalog *catalog, const char *statement,
                              const char *name, bool is_quoted)
{
    const char *dot = strrchr(name, '.');
    struct nearest nearest = {.typed = dot ? dot + 1 : name};
    const struct row_table *named = NULL, *owner;
    AUTO_BUFFER struct buffer advice = {0};

    VECTOR_FOR_EACH(table, &catalog->tables) {
        if (!find_name(statement, (*table)->name))
            continue;
        named = *table;
        VECTOR_FOR_EACH(column, &named->columns)
            nearest_offer(&nearest, column->name);
    }
    if (nearest.best && !nearest.distance)
        return format_string(
            "%s is a column of another table, or that table has another name here.", nearest.best);
    if (is_field_of_any(catalog, nearest.typed, &owner))
        return format_string(
            "It is a column of \"%s\". In events and calls, write fields ->> '%s'.", owner->name,
            nearest.typed);
    if (nearest.best && 2 * nearest.distance <= strlen(nearest.typed))
        return suggest(nearest.best);
    if (is_quoted)
        return format_string("Text goes in single quotes: '%s'.", name);
    if (!named)
        return NULL;
    buffer_printf(&advice, "The columns of %s are", named->name);
    for (size_t i = 0; i < MIN(named->columns.count, MOST_LISTED_COLUMNS); i++)
        buffer_printf(&advice, "%s %s", i ? "," : "", named->columns.items[i].name);
    buffer_append_string(&advice, named->columns.count > MOST_LISTED_COLUMNS ? " and more." : ".");
    return buffer_take(&advice);
}

static int keep_name(void *names, int count, char **values, char **titles)
{
    (void)count, (void)titles;
    *VECTOR_ADD((string_vector *)names) = copy_string(values[0]);
    return 0;
}

static char *advise_on_function(const char *name)
{
    AUTO_STRINGS string_vector names = {0};
    struct nearest nearest = {.typed = name};
    sqlite3 *listing = NULL;

    /* The user's own connection refuses pragmas. */
    if (sqlite3_open(":memory:", &listing) == SQLITE_OK) {
        sql_functions_register(listing);
        sqlite3_exec(listing, "SELECT name FROM pragma_function_list", keep_name, &names, NULL);
    }
    sqlite3_close(listing);
    VECTOR_FOR_EACH(each, &names)
        nearest_offer(&nearest, *each);
    return nearest.best ? format_string("Did you mean %s()?", nearest.best) : NULL;
}

static bool offer_keywords(const char *word, const char *end, char **advice)
{
    static const char *const keywords[] = {"SELECT",   "FROM",    "WHERE",  "GROUP",
                                           "ORDER",    "JOIN",    "HAVING", "LIMIT",
                                           "DISTINCT", "BETWEEN", "DESC"};
    AUTO_FREE char *typed = copy_bytes(word, end - word);
    struct nearest nearest = {.typed = typed};

    if (end - word < 3 || sqlite3_keyword_check(word, (int)(end - word)))
        return false;
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        nearest_offer(&nearest, keywords[i]);
    if (nearest.best)
        *advice = format_string("Did you mean %s, for %s?", nearest.best, typed);
    return nearest.best;
}

/* A mistyped keyword is taken for a name, so SQLite may stop only at the word after it. */
static char *advise_on_syntax(const char *statement, const char *place)
{
    const char *end = place, *before = place, *before_end;
    char *advice = NULL;

    for (end += *end == ':'; is_word_character(*end);)
        end++;
    while (before > statement && isspace((unsigned char)before[-1]))
        before--;
    for (before_end = before; before > statement && is_word_character(before[-1]);)
        before--;
    if (*place == ':' && before < place && before_end == place)
        return format_string("A name with a colon goes in double quotes: \"%.*s\".",
                             (int)(end - before), before);
    if (offer_keywords(before, before_end, &advice) || offer_keywords(place, end, &advice))
        return advice;
    return NULL;
}

static size_t width_of(const char *begin, const char *end)
{
    AUTO_FREE char *text = copy_bytes(begin, end - begin);

    return text_width(text);
}

static struct error *point_at(const char *message, const char *text, const char *place,
                              const char *advice)
{
    const char *line = text, *end = place + strcspn(place, "\r\n");
    size_t number = 1;

    for (const char *at = text; at < place; at++) {
        if (*at == '\n') {
            line = at + 1;
            number++;
        }
    }

    const char *first = place - MIN(place - line, SHOWN_AROUND);
    AUTO_FREE char *shown = copy_bytes(first, MIN(end - place, SHOWN_AROUND) + place - first);
    for (char *tab = shown; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    return error_code(error_remedy(error_new("Line %zu, column %zu of the SQL: %s", number,
                                             width_of(line, place) + 1, message),
                                   "  %s\n  %*s^%s%s", shown, (int)width_of(first, place), "",
                                   advice ? "\n" : "", advice ?: ""),
                      (int)(place - text) + 1);
}

struct error *sql_explain_mistake(sqlite3 *connection, const struct row_catalog *catalog,
                                  const char *text, const char *statement)
{
    const char *message = sqlite3_errmsg(connection), *colon = strstr(message, ": ");
    const char *name = colon ? colon + 2 : "";
    const int offset = sqlite3_error_offset(connection);
    const char *place = offset >= 0 ? statement + offset : find_name(statement, name);
    AUTO_FREE char *advice = NULL;

    if (offset < 0 && place && place > statement && place[-1] == '"')
        place--;
    if (starts_with(message, "incomplete input"))
        for (place = strchr(statement, '\0'); place > statement && isspace(place[-1] & 0xff);)
            place--;
    if (!place)
        place = statement + strspn(statement, " \t\r\n");
    if (starts_with(message, "no such table"))
        advice = advise_on_table(catalog, name);
    else if (starts_with(message, "no such column"))
        advice = advise_on_column(catalog, statement, name, *place == '"');
    else if (starts_with(message, "no such function"))
        advice = advise_on_function(name);
    else if (starts_with(message, "near "))
        advice = advise_on_syntax(statement, place);
    return point_at(message, text, place, advice);
}
