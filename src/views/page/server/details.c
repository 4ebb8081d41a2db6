/* Finds the events behind one slice or mark of the timeline, and the flows that touch it. */
#include "analysis/observer.h"
#include "analysis/timeline/replay.h"
#include "views/page/events.h"
#include "views/page/server/site.h"
#include "views/text/json.h"

#include <sys/param.h>

enum {
    MOST_SEGMENTS_AT_ONE_TIME = 3,
    /* Flows are looked for in so many segments on each side of each of the slice's ends. */
    NEARBY_SEGMENTS = 4,
    MOST_LINKS = 16,
    MOST_FOUND_EVENTS = 400,
};

struct slice_finder {
    struct question *question;
    uint32_t tid;
    const char *name; /* "" for a mark, which stands for all of the thread's events at that time */
    int64_t begin, end;

    struct buffer begin_event, end_event;
    bool has_end_of_slice; /* and not only an event that looks like it */
    struct map links;
    struct buffer marks, linked;
    size_t count;
};

static void replace(struct slice_finder *finder, struct buffer *json,
                    const struct traced_thread *thread, const struct ctf_event *event)
{
    json->size = 0;
    page_append_event(&finder->question->texts, json, thread, event);
}

static void add_to_list(struct slice_finder *finder, struct buffer *list,
                        const struct traced_thread *thread, const struct ctf_event *event)
{
    if (finder->count++ >= MOST_FOUND_EVENTS)
        return;
    page_append_event(&finder->question->texts, list, thread, event);
    buffer_append_string(list, ",");
}

static void note_link(struct slice_finder *finder, const struct ctf_event *event)
{
    const uint64_t link = link_of_event(finder->question->site->analysis, event);

    if (link && finder->links.count < MOST_LINKS)
        map_set(&finder->links, link, true);
}

/* A slice that leaves its segment is never seen whole, so its events are known by their times. */
static void on_event(void *context, const struct traced_thread *thread,
                     const struct class_info *info, const struct ctf_event *event)
{
    struct slice_finder *finder = context;
    const int64_t now = finder->question->site->analysis->now;

    if (now < finder->begin || now > finder->end)
        return;

    const bool is_own = page_thread(&finder->question->texts, thread) == finder->tid;
    const bool is_namesake = info->subject && strcmp(info->subject->name, finder->name) == 0;

    if (is_own && (is_namesake ? now == finder->begin : !info->subject || !*finder->name))
        note_link(finder, event);
    if (!*finder->name && is_own)
        add_to_list(finder, &finder->marks, thread, event);
    else if (now == finder->begin && is_own && is_namesake && info->opens_subject)
        replace(finder, &finder->begin_event, thread, event);
    else if (now == finder->end && info->becomes_slice && (is_own || is_namesake) &&
             !info->opens_subject && !info->span.half.role.begins && !finder->has_end_of_slice &&
             (is_namesake || !finder->end_event.size))
        replace(finder, &finder->end_event, thread, event);
}

static void on_slice(void *context, const struct slice *slice)
{
    struct slice_finder *finder = context;

    if (slice->begin != finder->begin || strcmp(slice->activity->name, finder->name) != 0 ||
        page_thread(&finder->question->texts, slice->thread) != finder->tid ||
        finder->has_end_of_slice || (slice->end != finder->end && !slice->is_unfinished))
        return;
    if (slice->begin_event)
        replace(finder, &finder->begin_event, slice->thread, slice->begin_event);
    if (slice->end_event)
        replace(finder, &finder->end_event, slice->thread, slice->end_event);
    finder->has_end_of_slice = slice->end_event;
}

static void on_linked_event(void *context, const struct traced_thread *thread,
                            const struct class_info *info, const struct ctf_event *event)
{
    struct slice_finder *finder = context;
    const uint64_t link = link_of_event(finder->question->site->analysis, event);

    (void)info;
    if (link && map_get(&finder->links, link))
        add_to_list(finder, &finder->linked, thread, event);
}

/* Reads from `outside` segments before the slice to as many after it, but only `inside` into it. */
static struct error *read_around(const struct slice_finder *finder, size_t outside, size_t inside,
                                 const struct observer *observer)
{
    const struct trace_index *index = finder->question->site->index;
    struct analysis *analysis = finder->question->site->analysis;
    const size_t first = index_segment_at(index, finder->begin);
    const size_t last = MIN(index_segment_at(index, finder->end + (finder->end < INT64_MAX)),
                            index_segment_at(index, finder->end) + MOST_SEGMENTS_AT_ONE_TIME);

    for (size_t segment = first - MIN(first, outside);
         segment < MIN(last + outside + 1, index->levels[0].count); segment++) {
        if (segment > first + inside && segment + inside < last)
            segment = last - inside;
        TRY(replay_seek(index, analysis, segment));
        TRY(replay_read(index, analysis, segment, observer));
        replay_cut(analysis, observer);
    }
    return NULL;
}

static json_object *take_list(struct buffer *list)
{
    json_close(list, "]");
    return json_verbatim(buffer_take(list));
}

static json_object *take_event(struct buffer *event)
{
    return event->size ? json_verbatim(buffer_take(event)) : NULL;
}

static void finder_free(struct slice_finder *finder)
{
    buffer_free(&finder->begin_event);
    buffer_free(&finder->end_event);
    buffer_free(&finder->marks);
    buffer_free(&finder->linked);
    map_free(&finder->links);
}

struct error *answer_details(struct question *question, json_object **answer)
{
    __attribute__((cleanup(finder_free))) struct slice_finder finder = {
        question, question_number(question, "thread"), question_text(question, "name"),
        question_time(question, "begin"), .end = question_time(question, "end")};
    const struct observer of_slice = {&finder, on_event, on_slice, .on_loss = ignore_gap};
    const struct observer of_flows = {&finder, on_linked_event, ignore_slice,
                                      .on_loss = ignore_gap};

    buffer_append_string(&finder.marks, "[");
    buffer_append_string(&finder.linked, "[");
    TRY(read_around(&finder, 0, NEARBY_SEGMENTS, &of_slice));
    if (finder.links.count)
        TRY(read_around(&finder, NEARBY_SEGMENTS, NEARBY_SEGMENTS, &of_flows));
    *answer = JSON_OBJECT(
        {"begin", take_event(&finder.begin_event)}, {"end", take_event(&finder.end_event)},
        {"marks", take_list(&finder.marks)}, {"linked", take_list(&finder.linked)});
    return NULL;
}
