/* The report as JSON, with exact numbers. */
#include "views/json.h"

#include "analysis/sampling/sampling.h"
#include "views/text/json.h"

enum {
    JSON_VERSION = 1
};

json_object *json_of_pairs(const struct json_pair *pairs)
{
    json_object *object = json_object_new_object();

    for (; pairs->key; pairs++)
        json_object_object_add_ex(object, pairs->key, pairs->value, JSON_C_OBJECT_KEY_IS_CONSTANT);
    return object;
}

json_object *json_number(uint64_t number)
{
    return number == NO_NUMBER ? NULL : json_object_new_uint64(number);
}

char *json_quote(const char *text, size_t most)
{
    struct buffer json = {0};
    size_t length = strnlen(text, most);

    while (length && (text[length] & 0xc0) == 0x80)
        length--;
    json_append_text(&json, text, length);
    json.size--;
    buffer_append_string(&json, text[length] ? "…\"" : "\"");
    return buffer_take(&json);
}

json_object *json_verbatim(char *json)
{
    json_object *value = json_object_new_boolean(true);

    json_object_set_serializer(value, json_object_userdata_to_json_string, json,
                               json_object_free_userdata);
    return value;
}

const char *json_text_of(json_object *value)
{
    return json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE);
}

static json_object *whole_text(const char *text)
{
    return text ? json_verbatim(json_quote(text, SIZE_MAX)) : NULL;
}

/* Each row is kept as a line of text, which takes far less memory than its tree. */
static json_object *rows_of(const struct table *table, size_t most_rows)
{
    json_object *rows = json_object_new_array();

    for (size_t at = 0; at < table->rows.count && at < most_rows; at++) {
        const union table_cell *cell = table->rows.items[at].cells;
        AUTO(json_object_put) json_object *row = json_object_new_object();

        for (const struct table_column *column = table->columns; column->key; column++, cell++)
            json_object_object_add(row, column->key,
                                   column->type == COLUMN_TEXT ? whole_text(cell->text)
                                                               : json_number(cell->number));
        json_object_array_add(rows, json_verbatim(format_string("\n%s", json_text_of(row))));
    }
    return rows;
}

/* A row for each node below `parent`, after its caller's. The programs have no `parent`. */
static void add_flame_rows(json_object *rows, const struct tree *tree, uint32_t parent,
                           uint64_t threshold)
{
    for (uint32_t at = tree->nodes.items[parent].child;
         at && tree->nodes.items[at].total >= threshold; at = tree->nodes.items[at].sibling) {
        const struct node *node = &tree->nodes.items[at];
        AUTO(json_object_put)
        json_object *row =
            JSON_OBJECT({"id", json_number(at)}, {"parent", json_number(parent ?: NO_NUMBER)},
                        {"self", json_number(node->self)}, {"total", json_number(node->total)},
                        {"name", whole_text(node->activity->name)});

        json_object_array_add(rows, json_verbatim(format_string("\n%s", json_text_of(row))));
        add_flame_rows(rows, tree, at, threshold);
    }
}

static void add_flame(json_object *report, const char *key, const struct tree *tree,
                      size_t most_rows)
{
    if (!tree->nodes.items[0].child)
        return;

    json_object *rows = json_object_new_array();
    add_flame_rows(rows, tree, 0, tree_threshold(tree, most_rows));
    json_object_object_add(report, key, rows);
}

struct error *report_as_json(const struct report_request *request, FILE *out)
{
    AUTO_FINDINGS struct findings findings = {0};

    TRY(findings_gather(request, NULL, &findings));

    const struct analysis *analysis = findings.analysis;
    json_object *caveats = json_object_new_array();
    AUTO(json_object_put)
    json_object *report =
        JSON_OBJECT({"version", json_number(JSON_VERSION)},
                    {"lost_events", json_object_new_uint64(analysis->lost_events)},
                    {"lost_packets", json_object_new_uint64(analysis->lost_packets)},
                    {"event_count", json_number(analysis->event_count)},
                    {"duration", json_number(analysis_duration(analysis))}, {"caveats", caveats});
    VECTOR_FOR_EACH(caveat, &findings.caveats)
        json_object_array_add(caveats, whole_text(*caveat));
    if (request->names_trace)
        json_object_object_add(report, "trace", whole_text(request->analysis.paths->items[0]));
    VECTOR_FOR_EACH(table, &findings.tables)
        json_object_object_add(report, table->key, rows_of(table, request->most_rows));
    add_flame(report, "samples_flame", &analysis->sampling->on_cpu, request->most_rows);
    add_flame(report, "blocked_flame", &analysis->sampling->off_cpu, request->most_rows);
    fprintf(out, "%s\n", json_text_of(report));
    return NULL;
}
