/*
 * Lists the events that have some words and pass a filter. An answer stops after a page of them or
 * after a moment, and says where to go on, so a search of any length shows how far it has come.
 */
#include "analysis/observer.h"
#include "analysis/selection/event_filter.h"
#include "analysis/timeline/replay.h"
#include "base/list.h"
#include "views/page/events.h"
#include "views/page/server/site.h"
#include "views/text/json.h"

#include <sys/param.h>

enum {
    EVENTS_IN_ANSWER = 200,
    MOST_WORDS = 32,
    SEGMENTS_IN_ANSWER = 32,
    /* Beside a bit for each word, so that the maps can hold a text that has none of them. */
    WORDS_KNOWN_BIT = MOST_WORDS,
};

struct event_search {
    struct question *question;
    int64_t begin, end;
    string_vector words;
    uint64_t all_words;
    struct filter_node *filter;
    struct map words_by_activity, words_by_thread;
    struct buffer fields;

    uint64_t to_skip, seen; /* of the matches in this segment */
    size_t count;
    struct buffer json;
};

static uint64_t words_in(const struct event_search *search, const char *text, uint64_t found)
{
    for (size_t i = 0; i < search->words.count; i++)
        if (!(found >> i & 1) && strcasestr(text, search->words.items[i]))
            found |= UINT64_C(1) << i;
    return found | UINT64_C(1) << WORDS_KNOWN_BIT;
}

static uint64_t words_in_name(struct event_search *search, const struct activity *activity)
{
    if (!map_get(&search->words_by_activity, activity->index))
        map_set(&search->words_by_activity, activity->index, words_in(search, activity->name, 0));
    return map_get(&search->words_by_activity, activity->index);
}

static uint64_t words_in_thread(struct event_search *search, const struct traced_thread *thread)
{
    if (!map_get(&search->words_by_thread, thread->tid)) {
        AUTO_FREE char *label = thread_label(search->question->site->analysis, thread);

        map_set(&search->words_by_thread, thread->tid, words_in(search, label, 0));
    }
    return map_get(&search->words_by_thread, thread->tid);
}

static bool has_words(struct event_search *search, const struct traced_thread *thread,
                      const struct class_info *info, const struct ctf_event *event)
{
    const struct activity *function =
        function_of_event(search->question->site->analysis, thread, event);
    const uint64_t found = words_in_name(search, info->event) | words_in_thread(search, thread) |
                           (function ? words_in_name(search, function) : 0);
    const struct field *payload = event->class->scopes[SCOPE_PAYLOAD];

    /* Most calls have nothing but their addresses. */
    if (found == search->all_words || !payload ||
        (info->becomes_slice && function &&
         payload->member_count == (size_t) !!info->fields[0] + !!info->fields[1]))
        return found == search->all_words;
    search->fields.size = 0;
    append_searched_fields(&search->fields, event);
    return words_in(search, search->fields.data, found) == search->all_words;
}

static void on_event(void *context, const struct traced_thread *thread,
                     const struct class_info *info, const struct ctf_event *event)
{
    struct event_search *search = context;

    if (search->count == EVENTS_IN_ANSWER || event->time < search->begin ||
        event->time > search->end || (search->filter && !event_passes(search->filter, event)) ||
        (search->words.count && !has_words(search, thread, info, event)) ||
        search->seen++ < search->to_skip)
        return;
    page_append_event(&search->question->texts, &search->json, thread, event);
    buffer_append_string(&search->json, ",");
    search->count++;
}

static void search_free(struct event_search *search)
{
    string_vector_free(&search->words);
    if (search->filter)
        filter_node_free(search->filter);
    map_free(&search->words_by_activity);
    map_free(&search->words_by_thread);
    buffer_free(&search->fields);
    buffer_free(&search->json);
}

static struct error *read_terms(const struct question *question, struct event_search *search)
{
    const char *words = question_text(question, "words");
    const char *filter = question_text(question, "filter");

    if (*words && (!list_split(words, " ", &search->words) || search->words.count > MOST_WORDS))
        return error_new("A search may have up to %d words", MOST_WORDS);
    search->all_words = ((UINT64_C(1) << search->words.count) - 1) | UINT64_C(1) << WORDS_KNOWN_BIT;
    return *filter ? filter_parse(filter, &search->filter) : NULL;
}

struct error *answer_events(struct question *question, json_object **answer)
{
    const struct trace_index *index = question->site->index;
    const __auto_type segments = &index->levels[0];
    __attribute__((cleanup(search_free))) struct event_search search = {
        question, question_time(question, "begin"), question_time(question, "end"),
        .to_skip = question_number(question, "skip")};
    const struct observer observer = {&search, on_event, ignore_slice, .on_loss = ignore_gap};
    size_t segment =
        MAX((size_t)question_number(question, "segment"), index_segment_at(index, search.begin));

    TRY(read_terms(question, &search));
    buffer_append_string(&search.json, "[");
    for (int left = SEGMENTS_IN_ANSWER;
         left && segment < segments->count && segments->items[segment].begin <= search.end;
         left--) {
        TRY(replay_seek(index, question->site->analysis, segment));
        TRY(replay_read(index, question->site->analysis, segment, &observer));
        if (search.count == EVENTS_IN_ANSWER)
            break;
        search.to_skip = search.seen = 0;
        segment++;
    }
    json_close(&search.json, "]");
    *answer = JSON_OBJECT({"events", json_verbatim(buffer_take(&search.json))});
    if (segment < segments->count && segments->items[segment].begin <= search.end) {
        const int64_t reached = page_time(&question->texts, segments->items[segment].begin);

        json_object_object_add(*answer, "next",
                               JSON_OBJECT({"segment", json_number(segment)},
                                           {"skip", json_number(search.seen)},
                                           {"reached", json_object_new_int64(reached)}));
    }
    return NULL;
}
