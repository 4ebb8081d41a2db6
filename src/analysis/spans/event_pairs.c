#include "analysis/spans/event_pairs.h"

#include "analysis/spans/spans.h"
#include "base/buffer.h"
#include "base/hash.h"
#include "base/list.h"
#include "base/nearest.h"

/* "app:request" for app:request_start and app:request_done, or NULL if they share no word. */
static char *shared_words(const char *begin, const char *end)
{
    size_t length = 0;

    for (size_t at = 0; begin[at] && begin[at] == end[at]; at++)
        length = begin[at] == '_' ? at : length;
    return length && strcmp(begin, end) != 0 ? copy_bytes(begin, length) : NULL;
}

static void name_in_full(struct event_pair *pair)
{
    free(pair->name);
    pair->name = format_string("%s..%s", pair->begin, pair->end);
}

struct error *event_pairs_add(event_pairs *pairs, const char *text)
{
    AUTO_STRINGS string_vector words = {0};

    if (!list_split(text, ",", &words) || words.count < 2 || words.count > 3)
        return error_remedy(error_new("--pair takes BEGIN,END or BEGIN,END,FIELD, not `%s`", text),
                            "For example: --pair app:request_start,app:request_done,id");
    VECTOR_FOR_EACH(other, pairs) {
        if (strcmp(other->begin, words.items[0]) == 0 && strcmp(other->end, words.items[1]) == 0)
            return error_new("--pair %s,%s is given twice", other->begin, other->end);
    }

    struct event_pair *pair = VECTOR_ADD(pairs);
    pair->begin = TAKE(words.items[0]);
    pair->end = TAKE(words.items[1]);
    pair->field = words.count == 3 ? TAKE(words.items[2]) : NULL;
    pair->name = shared_words(pair->begin, pair->end);
    for (struct event_pair *other = pairs->items; other < pair && pair->name; other++) {
        AUTO_FREE char *words_of_other = shared_words(other->begin, other->end);

        if (words_of_other && strcmp(words_of_other, pair->name) == 0) {
            name_in_full(other);
            free(TAKE(pair->name));
        }
    }
    if (!pair->name)
        name_in_full(pair);
    return NULL;
}

void event_pairs_free(event_pairs *pairs)
{
    VECTOR_FOR_EACH(pair, pairs) {
        free(pair->begin);
        free(pair->end);
        free(pair->field);
        free(pair->name);
    }
    VECTOR_FREE(pairs);
}

static struct class_info *copy_of(struct analysis *analysis, const struct class_info *info)
{
    struct class_info *copy = *VECTOR_ADD(&analysis->second_infos) = NEW(struct class_info);

    *copy = *info;
    copy->next_meaning = NULL;
    return copy;
}

struct class_info *half_of_class(struct analysis *analysis, const struct class_info *info,
                                 const char *name, bool begins, const struct field *key)
{
    struct class_info *half = copy_of(analysis, info);
    /* The kernel ends a request in whichever task an interrupt finds. */
    const bool spans_processes = info->is_kernel && key;

    half->handle = begins ? on_span_begin : on_span_end;
    half->subject = activity_named(&analysis->activities, ACTIVITY_SPAN, name);
    half->follows_calls = true;
    half->may_overlap = key;
    half->span = (struct span_class){
        .half = {{spans_processes ? SPAN_ASYNC : SPAN_HALVES, begins},
                 .name = ~hash_bytes(name, strlen(name))},
        .spans_processes = spans_processes,
    };
    if (key) {
        *(half->span.sources = NEW(const struct field *)) = key;
        *(half->span.fields = NEW(struct span_field)) = span_field_named(SPAN_ASYNC, "id");
        half->span.half.fields = half->span.fields;
        half->span.half.field_count = 1;
    }
    return half;
}

static void on_paired_event(struct analysis *analysis, struct traced_thread *thread,
                            const struct class_info *info, const struct ctf_event *event)
{
    /* The end of a span that is selected becomes so, which must not pass to the next meaning. */
    const bool is_selected = analysis->is_selected;
    const bool is_counted = is_selected && analysis->beginning == BEGINNING_KNOWN;
    bool becomes_selected = false;

    for (info = info->next_meaning; info; info = info->next_meaning) {
        analysis->is_selected = is_selected;
        if (is_counted || info->follows_calls)
            info->handle(analysis, thread, info, event);
        becomes_selected |= analysis->is_selected;
    }
    analysis->is_selected = becomes_selected;
}

/* An event that ends one stage and begins the next must end first. */
static void add_meaning(struct analysis *analysis, struct class_info *info, struct class_info *half)
{
    struct class_info **place = &info->next_meaning;

    if (info->handle && info->handle != on_paired_event) {
        info->next_meaning = copy_of(analysis, info);
        info->span = (struct span_class){0};
    }
    while (half->span.half.role.begins && *place)
        place = &(*place)->next_meaning;
    half->next_meaning = *place;
    *place = half;
    info->handle = on_paired_event;
    info->follows_calls = info->becomes_slice = info->is_bookkeeping = true;
}

static struct error *no_such_field(const struct event_class *class, const char *name)
{
    const struct field *payload = class->scopes[SCOPE_PAYLOAD];
    AUTO_BUFFER struct buffer names = {0};

    for (size_t i = 0; payload && i < payload->member_count; i++)
        buffer_printf(&names, "%s%s", i ? ", " : "", payload->members[i].name);
    return error_remedy(
        error_new("--pair: %s has no integer or text that is named `%s`", class->name, name),
        "Its fields: %s.", names.size ? names.data : "none");
}

static struct error *bind_half(struct analysis *analysis, const struct event_pair *pair,
                               bool begins)
{
    const char *name = begins ? pair->begin : pair->end;
    struct nearest nearest = {.typed = name};
    bool is_found = false;

    for (size_t i = 0; i < reader_class_count(analysis->reader); i++) {
        const struct event_class *class = reader_class(analysis->reader, i);
        struct class_info *info = &analysis->infos[i];
        const struct field *key = NULL;

        if (strcmp(class->name, name) != 0) {
            nearest_offer(&nearest, class->name);
            continue;
        }
        if (pair->field) {
            key = event_class_field(class, pair->field) ?: event_class_context(class, pair->field);
            if (!field_if(key, FIELD_INTEGER) && !field_if(key, FIELD_TEXT))
                return no_such_field(class, pair->field);
        }
        add_meaning(analysis, info, half_of_class(analysis, info, pair->name, begins, key));
        is_found = true;
    }
    if (is_found)
        return NULL;

    struct error *error = error_new("--pair: no event of the trace is named `%s`", name);
    return nearest.best ? error_remedy(error, "Did you mean `%s`?", nearest.best)
                        : error_remedy(error, "`sillage report` lists the events.");
}

struct error *event_pairs_bind(struct analysis *analysis, const event_pairs *pairs)
{
    VECTOR_FOR_EACH(pair, pairs) {
        TRY(bind_half(analysis, pair, true));
        TRY(bind_half(analysis, pair, false));
    }
    return NULL;
}
