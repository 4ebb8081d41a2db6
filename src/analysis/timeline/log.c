#include "analysis/timeline/log.h"

#include "base/hash.h"

#include <sys/param.h>

enum {
    MOST_HALVINGS = 63
};

static bool survives(const struct logged_kind *kind, uint64_t lot)
{
    return lot <= UINT64_MAX >> kind->halvings;
}

uint64_t event_log_draw(struct event_log *log, uint64_t tie)
{
    return hash_pair(hash_pair(tie ?: ++log->draws, 0), 0);
}

bool event_log_wants(struct event_log *log, const struct activity *activity, uint64_t lot)
{
    while (log->kinds.count <= activity->index)
        VECTOR_ADD(&log->kinds);

    struct logged_kind *kind = &log->kinds.items[activity->index];
    kind->seen++;
    return survives(kind, lot) && !log->is_full;
}

static void thin(struct event_log *log)
{
    uint64_t most = 0;
    size_t count = 0;

    VECTOR_FOR_EACH(kind, &log->kinds)
        most = MAX(most, kind->halvings < MOST_HALVINGS ? kind->kept : 0);
    log->is_full = most <= 1;
    VECTOR_FOR_EACH(kind, &log->kinds)
        kind->halvings += !log->is_full && kind->kept > most / 2 && kind->halvings < MOST_HALVINGS;
    VECTOR_FOR_EACH(event, &log->events) {
        struct logged_kind *kind = &log->kinds.items[event->kind->index];

        if (survives(kind, event->lot)) {
            log->events.items[count++] = *event;
        } else {
            kind->kept--;
            log->size -= strlen(event->text);
            free(event->text);
        }
    }
    log->events.count = count;
}

void event_log_add(struct event_log *log, struct logged_event event)
{
    log->kinds.items[event.kind->index].kept++;
    log->size += strlen(event.text);
    *VECTOR_ADD(&log->events) = event;
    if (log->size <= log->most_size)
        return;
    while (log->size > log->most_size / 8 * 7 && !log->is_full)
        thin(log);
}

void event_log_free(struct event_log *log)
{
    VECTOR_FOR_EACH(event, &log->events)
        free(event->text);
    VECTOR_FREE(&log->events);
    VECTOR_FREE(&log->kinds);
}
