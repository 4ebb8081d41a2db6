#include "views/splits.h"

#include "analysis/scheduling.h"
#include "base/hash.h"
#include "base/nearest.h"
#include "views/text/brief.h"

#define OTHER_VALUES "(others)"

/* Takes the value. */
static struct activity *share_of(struct splits *splits, const struct activity *whole, char *value)
{
    const uint64_t key = hash_pair(whole->index, value ? hash_bytes(value, strlen(value)) + 1 : 0);
    struct split *split = map_get_pointer(&splits->by_key, key);

    if (split) {
        free(value);
        return &split->share;
    }
    if (splits->all.count >= MOST_SPLITS && value && strcmp(value, OTHER_VALUES) != 0) {
        splits->overflowed = true;
        free(value);
        return share_of(splits, whole, copy_string(OTHER_VALUES));
    }
    *VECTOR_ADD(&splits->all) = split = NEW(struct split);
    *split = (struct split){
        whole, value, {.kind = whole->kind, .name = whole->name, .source = whole->source}};
    map_set_pointer(&splits->by_key, key, split);
    return &split->share;
}

/* NULL if there is no event, or it lacks the field. */
static char *value_in(const struct splits *splits, const struct ctf_event *event)
{
    const struct field *field = event ? splits->fields[event->class->index] : NULL;
    struct buffer text = {0};

    if (!field)
        return NULL;
    brief_append_value(&text, field, event_value(event, field));
    return buffer_take(&text);
}

static void on_event(void *context, const struct traced_thread *thread,
                     const struct class_info *info, const struct ctf_event *event)
{
    (void)thread;
    share_of(context, info->event, value_in(context, event))->count++;
}

static void on_slice(void *context, const struct slice *slice)
{
    if (!slice->id || slice->is_continued)
        return;

    struct activity *share =
        share_of(context, slice->activity,
                 value_in(context, slice->begin_event) ?: value_in(context, slice->end_event));
    share->count++;
    share->self += slice->self;
    share->total += slice->is_recursive ? 0 : slice->duration;
    share->ambiguous += slice->is_ambiguous;
    share->errors += slice->track == TRACK_SYSCALLS && syscall_has_failed(slice->end_event);
    if (slice->is_whole)
        histogram_add(&share->durations, slice->duration);
}

static void on_loss(void *context, int64_t begin, int64_t end)
{
    (void)context, (void)begin, (void)end;
}

struct error *splits_start(struct splits *splits, const char *field, struct analysis *analysis)
{
    const size_t class_count = reader_class_count(analysis->reader);
    struct nearest nearest = {.typed = field};
    bool is_found = false;

    *splits = (struct splits){field,
                              {splits, on_event, on_slice, .on_loss = on_loss},
                              .analysis = analysis,
                              .fields = allocate(class_count, sizeof *splits->fields)};
    analysis->observer = &splits->observer;
    for (size_t i = 0; i < class_count; i++) {
        const struct event_class *class = reader_class(analysis->reader, i);

        splits->fields[i] = event_class_field(class, field) ?: event_class_context(class, field);
        is_found |= !!splits->fields[i];
        for (int scope = 0; scope < SCOPE_COUNT; scope++) {
            for (size_t at = 0; class->scopes[scope] && at < class->scopes[scope]->member_count;
                 at++)
                nearest_offer(&nearest, class->scopes[scope]->members[at].name);
        }
    }
    if (is_found)
        return NULL;

    struct error *error =
        error_new("--by: no event of the trace has a field or context `%s`", field);
    return nearest.best ? error_remedy(error, "Did you mean `%s`?", nearest.best)
                        : error_remedy(error, "`sillage view` shows the events' fields.");
}

void splits_finish(struct splits *splits)
{
    const struct activities *activities = &splits->analysis->activities;
    AUTO_FREE uint64_t *shown = allocate(activities->all.count, sizeof *shown);

    VECTOR_FOR_EACH(split, &splits->all)
        shown[(*split)->whole->index] += (*split)->share.count;
    VECTOR_FOR_EACH(whole, &activities->all) {
        if ((*whole)->count > shown[(*whole)->index])
            share_of(splits, *whole, NULL)->count += (*whole)->count - shown[(*whole)->index];
    }
}

bool splits_divide(const struct splits *splits, enum activity_kind kind)
{
    VECTOR_FOR_EACH(split, &splits->all) {
        if ((*split)->value && (*split)->share.kind == kind)
            return true;
    }
    return false;
}

void splits_free(struct splits *splits)
{
    VECTOR_FOR_EACH(split, &splits->all) {
        histogram_free(&(*split)->share.durations);
        free((*split)->value);
        free(*split);
    }
    VECTOR_FREE(&splits->all);
    map_free(&splits->by_key);
    free(splits->fields);
}
