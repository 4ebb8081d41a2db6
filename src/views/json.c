/* The report as JSON, with exact numbers. */
#include "views/json.h"

#include "views/report.h"
#include "views/text/json.h"

#include <inttypes.h>

enum {
    JSON_VERSION = 1
};

void json_put_text(struct buffer *out, const char *text, size_t most)
{
    if (!text) {
        buffer_append_string(out, "null");
        return;
    }

    size_t length = strnlen(text, most);
    if (!text[length]) {
        json_append_text(out, text, length);
        return;
    }
    while (length && (text[length] & 0xc0) == 0x80)
        length--;
    json_append_text(out, text, length);
    out->size--;
    buffer_append_string(out, "…\"");
}

void json_put_number(struct buffer *out, uint64_t number)
{
    if (number == NO_NUMBER)
        buffer_append_string(out, "null");
    else
        buffer_printf(out, "%" PRIu64, number);
}

void json_close(struct buffer *out, const char *closer)
{
    out->size -= out->data[out->size - 1] == ',';
    buffer_append_string(out, closer);
}

static void put_table(struct buffer *json, const struct table *table, size_t most_rows)
{
    buffer_printf(json, "\"%s\":[", table->key);
    for (size_t row = 0; row < table->rows.count && row < most_rows; row++) {
        buffer_append_string(json, "\n{");
        for (int i = 0; table->columns[i].key; i++) {
            union table_cell cell = table->rows.items[row].cells[i];

            buffer_printf(json, "\"%s\":", table->columns[i].key);
            if (table->columns[i].type == COLUMN_TEXT)
                json_put_text(json, cell.text, SIZE_MAX);
            else
                json_put_number(json, cell.number);
            buffer_append_string(json, ",");
        }
        json_close(json, "},");
    }
    json_close(json, "],");
}

struct error *report_as_json(const struct report_request *request, FILE *out)
{
    AUTO_FINDINGS struct findings findings = {0};
    AUTO_BUFFER struct buffer json = {0};

    TRY(findings_gather(request, NULL, &findings));

    const struct analysis *analysis = findings.analysis;
    buffer_printf(&json,
                  "{\"version\":%d,\"lost_events\":%" PRIu64 ",\"lost_packets\":%" PRIu64
                  ",\"event_count\":%" PRIu64 ",\"duration\":%" PRIu64 ",\"caveats\":[",
                  JSON_VERSION, analysis->lost_events, analysis->lost_packets,
                  analysis->event_count, analysis_duration(analysis));
    VECTOR_FOR_EACH(caveat, &findings.caveats) {
        json_put_text(&json, *caveat, SIZE_MAX);
        buffer_append_string(&json, ",");
    }
    json_close(&json, "],");
    if (request->names_trace) {
        buffer_append_string(&json, "\"trace\":");
        json_put_text(&json, request->paths->items[0], SIZE_MAX);
        buffer_append_string(&json, ",");
    }
    VECTOR_FOR_EACH(table, &findings.tables)
        put_table(&json, table, request->most_rows);
    json_close(&json, "}\n");
    fwrite(json.data, 1, json.size, out);
    return NULL;
}
