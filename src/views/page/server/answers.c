/* The answers that other parts of Sillage work out: a view, a stretch's tables, an explanation. */
#include "analysis/timeline/view.h"
#include "views/explanation.h"
#include "views/page/server/site.h"
#include "views/text/json.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    /* In a longer trace, what is typical is judged from so many segments on each side. */
    MOST_EXPLAINED_SEGMENTS = 100
};

const char *question_text(const struct question *question, const char *name)
{
    return question->look_up(question->context, name) ?: "";
}

int64_t question_number(const struct question *question, const char *name)
{
    return strtoll(question_text(question, name), NULL, 10);
}

int64_t question_time(const struct question *question, const char *name)
{
    int64_t time;

    return __builtin_add_overflow(question->texts.start, question_number(question, name), &time)
               ? INT64_MAX
               : time;
}

struct error *answer_view(struct question *question, json_object **answer)
{
    struct trace_index *index = question->site->index;
    AUTO_FREE bool *is_wanted = allocate(index->outline.rows.count, sizeof *is_wanted);
    const struct view_request request = {
        question_time(question, "begin"), question_time(question, "end"),
        MAX(question_number(question, "resolution"), 0), is_wanted};
    __attribute__((cleanup(sheet_free))) struct sheet sheet = {0};
    struct buffer json = {0};
    char *end;

    for (const char *at = question_text(question, "rows"); *at; at = end + (*end != '\0')) {
        const uint64_t row = strtoull(at, &end, 10);

        if (end > at && row < index->outline.rows.count)
            is_wanted[row] = true;
    }
    TRY(index_view(index, question->site->analysis, &request, &sheet));
    buffer_append_string(&json, "{");
    VECTOR_FOR_EACH(row, &sheet.used) {
        buffer_printf(&json, "\"%" PRIu32 "\":", *row);
        page_append_blocks(&question->texts, &json, &sheet.rows.items[*row]);
        buffer_append_string(&json, ",");
    }
    json_close(&json, "}");
    *answer = JSON_OBJECT({"blocks", json_verbatim(buffer_take(&json))});
    return NULL;
}

struct error *answer_stretch(struct question *question, json_object **answer)
{
    struct report_request request = question->site->request;
    AUTO_FINDINGS struct findings findings = {0};

    request.analysis.reading = (struct reader_options){.has_range = true,
                                                       .begin = question_time(question, "begin"),
                                                       .end = question_time(question, "end")};
    TRY(findings_gather(&request, NULL, &findings));
    *answer = page_findings(&question->texts, &findings, &site_limits);
    return NULL;
}

struct error *answer_explain(struct question *question, json_object **answer)
{
    const struct trace_index *index = question->site->index;
    const __auto_type segments = &index->levels[0];
    struct explain_request request = {
        .analysis = question->site->request.analysis,
        .name = question_text(question, "name"),
        .has_time = true,
        .time = question_time(question, "begin"),
        .tid = question_number(question, "thread"),
        .stays_in_range = segments->count > 2 * MOST_EXPLAINED_SEGMENTS,
    };
    AUTO_FREE char *text = NULL;
    FILE *out = open_memstream(&text, &(size_t){0});

    if (request.stays_in_range) {
        const size_t first = index_segment_at(index, request.time);
        const size_t last = index_segment_at(index, question_time(question, "end"));

        request.analysis.reading = (struct reader_options){
            .has_range = true,
            .begin = segments->items[first - MIN(first, MOST_EXPLAINED_SEGMENTS)].begin,
            .end = segments->items[MIN(last + MOST_EXPLAINED_SEGMENTS, segments->count - 1)].end};
    }

    struct error *error = explain_as_text(&request, out);
    fclose(out);
    TRY(error);
    *answer = JSON_OBJECT({"text", page_text(text, SIZE_MAX)});
    return NULL;
}
