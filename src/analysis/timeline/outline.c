#include "analysis/timeline/outline.h"

#include "analysis/locks/lock_usage.h"
#include "base/hash.h"

#include <math.h>
#include <sys/param.h>

enum {
    /* Each name is an activity, and those that the report needs must not run out. */
    MOST_NAMED_LOCKS = 1000
};

uint32_t outline_add_row(struct timeline_outline *outline, uint64_t key, uint32_t track,
                         const struct traced_thread *thread, uint32_t level)
{
    struct timeline_row row = {key, .track = track, .level = level};
    const bool has_depth = track != TRACK_CPU && track < TRACK_HEAP;

    if (outline->rows.count >= outline->most_rows || (has_depth && level >= outline->most_depth)) {
        outline->left_out++;
        return NO_ROW;
    }
    if (track != TRACK_CPU && thread) {
        row.origin = thread->origin;
        row.tid = thread->tid;
        row.own_tid = thread->own_tid;
    }
    *VECTOR_ADD(&outline->rows) = row;
    map_set(&outline->rows_by_key, key, outline->rows.count);
    return outline->rows.count - 1;
}

struct timeline_item outline_slice(struct timeline_outline *outline, const struct slice *slice)
{
    const unsigned state = slice->track == TRACK_STATE ? slice->thread->state : 0;

    return (struct timeline_item){
        .begin = slice->begin,
        .end = slice->end,
        .row = outline_row(outline, slice->track, slice->thread, slice->level),
        .name = slice->activity->index,
        .flags = slice->is_unfinished * ITEM_IS_UNFINISHED |
                 slice->is_ambiguous * ITEM_IS_AMBIGUOUS | slice->is_apart * ITEM_IS_APART |
                 state << ITEM_STATE_SHIFT,
    };
}

static double number_of(const struct field *field, const struct value *value)
{
    if (field->kind == FIELD_REAL)
        return value->real;
    return field->is_signed ? (double)(int64_t)value->integer : (double)value->integer;
}

/* Each process has its own, since one line through two processes' values would mean nothing. */
static uint32_t counter_row(struct timeline_outline *outline, const struct traced_thread *thread,
                            const struct activity *counter)
{
    const uint64_t key = thread_key(thread->origin, thread->knows_pid ? thread->own_pid : 0) ^
                         (hash_bytes(counter->name, strlen(counter->name)) | TRACK_COUNTER);
    const uint64_t number = map_get(&outline->rows_by_key, key);

    return number ? number - 1
                  : outline_add_row(outline, key, TRACK_COUNTER, thread, counter->index);
}

struct timeline_item outline_event(struct timeline_outline *outline, int64_t time,
                                   const struct traced_thread *thread,
                                   const struct class_info *info, const struct ctf_event *event)
{
    struct timeline_item item = {time, .end = time, .row = NO_ROW, .name = info->event->index};

    if (info->counter) {
        item.value = number_of(info->counter, event_value(event, info->counter));
        item.flags = ITEM_IS_POINT;
        if (isfinite(item.value))
            item.row = counter_row(outline, thread, info->event);
    } else if (!info->is_bookkeeping) {
        item.row = outline_row(outline, TRACK_EVENTS, thread, 0);
    }
    return item;
}

static const struct activity *name_wait(struct timeline_outline *outline, struct analysis *analysis,
                                        const struct lock_stretch *wait)
{
    struct activity *named = map_get_pointer(&outline->waits_by_lock, (uintptr_t)wait->lock);

    if (named)
        return named;
    if (wait->lock->kind == LOCK_JOIN || outline->waits_by_lock.count == MOST_NAMED_LOCKS)
        return activity_named(&analysis->activities, ACTIVITY_WAIT,
                              wait->lock->kind == LOCK_JOIN ? "for a thread" : "for another lock");

    AUTO_FREE char *lock = lock_name(analysis, wait->lock, wait->begin);
    AUTO_FREE char *name = format_string("for %s", lock);
    named = activity_named(&analysis->activities, ACTIVITY_WAIT, name);
    map_set_pointer(&outline->waits_by_lock, (uintptr_t)wait->lock, named);
    return named;
}

struct timeline_item outline_wait(struct timeline_outline *outline, struct analysis *analysis,
                                  const struct lock_stretch *wait)
{
    const int64_t begin = MAX(wait->begin, analysis->range_begin);
    /* A wait for a condition ends with one for its mutex. */
    const uint32_t level = !is_condition(wait->lock->kind);

    if (wait->end < begin)
        return (struct timeline_item){.row = NO_ROW};
    return (struct timeline_item){
        .begin = begin,
        .end = wait->end,
        .row = outline_row(outline, TRACK_WAITS, wait->thread, level),
        .name = name_wait(outline, analysis, wait)->index,
    };
}

struct timeline_item outline_heap(struct timeline_outline *outline, const struct process_heap *heap,
                                  int64_t time)
{
    const uint64_t key = (uint64_t)heap->index << TRACK_BITS | TRACK_HEAP;
    const uint64_t number = map_get(&outline->rows_by_key, key);

    return (struct timeline_item){
        .begin = time,
        .value = heap->live,
        .row = number ? number - 1 : outline_add_row(outline, key, TRACK_HEAP, NULL, heap->index),
        .flags = ITEM_IS_POINT,
    };
}

void outline_add_loss(struct timeline_outline *outline, int64_t begin, int64_t end)
{
    const size_t count = outline->losses.count;
    struct time_stretch *last = count ? &outline->losses.items[count - 1] : NULL;

    if (last && (begin <= last->end || count >= outline->most_losses))
        *last = (struct time_stretch){MIN(last->begin, begin), MAX(last->end, end)};
    else
        *VECTOR_ADD(&outline->losses) = (struct time_stretch){begin, end};
}

void outline_free(struct timeline_outline *outline)
{
    VECTOR_FREE(&outline->rows);
    VECTOR_FREE(&outline->losses);
    map_free(&outline->rows_by_key);
    map_free(&outline->waits_by_lock);
}
