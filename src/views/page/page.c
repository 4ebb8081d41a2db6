/*
 * The report as one HTML file, which holds all that its script will show. Each part of that has a
 * limit, and together they stay under 10 MB.
 */
#include "analysis/timeline/log.h"
#include "views/page/events.h"
#include "views/page/overview.h"
#include "views/text/json.h"

#include <inttypes.h>

enum {
    MOST_PAGE_BLOCKS = 120000,
    MOST_PAGE_ROWS = 10000,
    MOST_PAGE_DEPTH = 64,
    MOST_PAGE_LOSSES = 1000,
    MOST_THINNED_KINDS = 20,
    NAMES_SIZE = 900000,
    LOG_SIZE = 1400000,
    CALLS_SIZE = 600000,
};

static const struct page_limits limits = {
    .table_size = 60000,
    .table_rows = 500,
    .flame_nodes = 8000,
    .histograms_size = 500000,
    .threads_size = 250000,
};

struct html_page {
    struct findings findings;
    struct page_texts texts;
    struct timeline_outline outline;
    struct sheet sheet;
    struct event_log log;
    struct event_log calls; /* the fields of slices, among which the longer are likelier to stay */
};

static void page_free(struct html_page *page)
{
    findings_free(&page->findings);
    page_texts_free(&page->texts);
    outline_free(&page->outline);
    sheet_free(&page->sheet);
    event_log_free(&page->log);
    event_log_free(&page->calls);
}

static void on_event(void *context, const struct traced_thread *thread,
                     const struct class_info *info, const struct ctf_event *event)
{
    struct html_page *page = context;
    const struct analysis *analysis = page->findings.analysis;
    const uint64_t lot = event_log_draw(&page->log, link_of_event(analysis, event));
    struct buffer text = {0};

    sheet_add_item(&page->sheet, outline_event(&page->outline, analysis->now, thread, info, event));
    if (!event_log_wants(&page->log, info->event, lot) || !page_shape(&page->texts, event->class))
        return;
    page_append_event(&page->texts, &text, thread, event);
    event_log_add(&page->log, (struct logged_event){lot, info->event, buffer_take(&text)});
}

static void on_slice(void *context, const struct slice *slice)
{
    struct html_page *page = context;
    const struct timeline_item item = outline_slice(&page->outline, slice);
    struct buffer text = {0};

    sheet_add_item(&page->sheet, item);
    if (!slice->begin_event || item.row == NO_ROW)
        return;

    const uint64_t lot = event_log_draw(&page->calls, 0) / (slice->duration | 1);
    if (!event_log_wants(&page->calls, slice->activity, lot))
        return;
    buffer_printf(&text, "[%" PRIu32 ",%" PRId64 ",", item.row,
                  page_time(&page->texts, slice->begin));
    page_append_event(&page->texts, &text, slice->thread, slice->begin_event);
    buffer_append_string(&text, ",");
    page_append_event(&page->texts, &text, slice->thread, slice->end_event);
    buffer_append_string(&text, "]");
    event_log_add(&page->calls, (struct logged_event){lot, slice->activity, buffer_take(&text)});
}

static void on_lock_wait(void *context, const struct lock_stretch *wait)
{
    struct html_page *page = context;

    sheet_add_item(&page->sheet, outline_wait(&page->outline, page->findings.analysis, wait));
}

static void on_heap(void *context, const struct process_heap *heap, int64_t time)
{
    struct html_page *page = context;

    sheet_add_item(&page->sheet, outline_heap(&page->outline, heap, time));
}

static void on_loss(void *context, int64_t begin, int64_t end)
{
    outline_add_loss(&((struct html_page *)context)->outline, begin, end);
}

static json_object *blocks_of(struct html_page *page)
{
    struct buffer json = {0};

    buffer_append_string(&json, "{");
    VECTOR_FOR_EACH(row, &page->sheet.used) {
        if (!page_shows_row(page->findings.analysis, &page->outline.rows.items[*row]))
            continue;
        buffer_printf(&json, "\"%" PRIu32 "\":", *row);
        page_append_blocks(&page->texts, &json, &page->sheet.rows.items[*row]);
        buffer_append_string(&json, ",");
    }
    json_close(&json, "}");
    return json_verbatim(buffer_take(&json));
}

static json_object *list_of(const struct event_log *log)
{
    struct buffer json = {0};

    buffer_append_string(&json, "[");
    VECTOR_FOR_EACH(event, &log->events)
        buffer_printf(&json, "%s,", event->text);
    json_close(&json, "]");
    return json_verbatim(buffer_take(&json));
}

/* The kinds of event that lost the most, each with how many it kept and how many it had. */
static json_object *thinned_kinds(const struct html_page *page)
{
    const __auto_type kinds = &page->log.kinds;
    AUTO_FREE bool *is_listed = allocate(kinds->count, sizeof *is_listed);
    json_object *list = json_object_new_array();

    for (int left = MOST_THINNED_KINDS; left; left--) {
        const struct logged_kind *most = NULL;

        VECTOR_FOR_EACH(kind, kinds)
            if (!is_listed[kind - kinds->items] &&
                kind->seen - kind->kept > (most ? most->seen - most->kept : 0))
                most = kind;
        if (!most)
            break;
        is_listed[most - kinds->items] = true;

        const char *name = page->findings.analysis->activities.all.items[most - kinds->items]->name;
        json_object_array_add(list, JSON_ARRAY(page_text(name, LONGEST_PAGE_TEXT),
                                               json_number(most->kept), json_number(most->seen)));
    }
    return list;
}

static struct error *gather(const struct report_request *request, struct html_page *page)
{
    const struct observer observer = {page,    on_event,           on_slice,
                                      on_loss, .on_heap = on_heap, .on_lock_wait = on_lock_wait};
    struct analysis_request with_examples = request->analysis;

    with_examples.wants_examples = true;
    TRY(analysis_open(&with_examples, &observer, &page->findings.analysis));

    struct analysis *analysis = page->findings.analysis;
    analysis_read(analysis, 0);
    page_texts_start(&page->texts, analysis, NAMES_SIZE);
    page->texts.start = analysis->start;
    analysis_read(analysis, UINT64_MAX);
    TRY(analysis_finish(analysis));
    analysis->observer = NULL;
    findings_from(request, &page->findings);
    return NULL;
}

struct error *report_as_page(const struct report_request *request, FILE *out)
{
    __attribute__((cleanup(page_free))) struct html_page page = {
        .outline = {MOST_PAGE_ROWS, MOST_PAGE_LOSSES, .most_depth = MOST_PAGE_DEPTH},
        .sheet.most_blocks = MOST_PAGE_BLOCKS,
        .log.most_size = LOG_SIZE,
        .calls.most_size = CALLS_SIZE,
    };

    TRY(gather(request, &page));

    const bool is_merged = sheet_finish(&page.sheet);
    AUTO(json_object_put)
    json_object *data = page_overview(&page.texts, &page.findings, &limits, &page.outline,
                                      request->analysis.paths->items[0]);
    json_object_object_add(data, "resolution", json_number(is_merged ? page.sheet.resolution : 0));
    json_object_object_add(data, "blocks", blocks_of(&page));
    json_object_object_add(data, "log", list_of(&page.log));
    json_object_object_add(data, "thinned", thinned_kinds(&page));
    json_object_object_add(data, "calls", list_of(&page.calls));
    page_write(out, json_text_of(page_with_texts(&page.texts, data)));
    return NULL;
}
