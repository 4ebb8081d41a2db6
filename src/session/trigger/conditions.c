/* When the conditions on events, spans and deaths are met. */
#include "base/glob.h"
#include "session/trigger/armed.h"
#include "shared/ring/clock.h"

#include <sys/wait.h>

bool armed_count_firing(struct armed *armed)
{
    armed->trigger.firings++;
    armed->is_unsaved = true;
    VECTOR_FOR_EACH(action, &armed->trigger.actions) {
        if (action_is_due(action, armed->trigger.firings))
            return true;
    }
    return false;
}

static struct event_source source_of(const struct queued_event *event)
{
    struct event_source source = {0};

    memcpy(&source.pid, event->contexts[QUEUE_PID], sizeof source.pid);
    memcpy(&source.tid, event->contexts[QUEUE_TID], sizeof source.tid);
    memcpy(source.program, event->contexts[QUEUE_PROGRAM],
           strnlen(event->contexts[QUEUE_PROGRAM], sizeof source.program));
    return source;
}

static void add_source(value_vector *facts, struct event_source source)
{
    values_add(facts, "program", VALUE_TEXT, copy_bytes(source.program, sizeof source.program));
    values_add_number(facts, "pid", source.pid);
    values_add_number(facts, "tid", source.tid);
}

static void take_captures(const struct armed *armed, const struct queued_event *event,
                          value_vector *values)
{
    for (size_t index = 0; index < armed->captures.count; index++)
        capture_take(&armed->captures.items[index], armed->trigger.condition.captures.items[index],
                     &armed->contexts, event, values);
}

static void judge_event(struct armed *armed, const struct queued_event *event)
{
    struct firing firing = {.time = event->time};

    if (!armed_count_firing(armed))
        return;
    values_add(&firing.facts, "event", VALUE_TEXT, copy_string(event->description->name));
    add_source(&firing.facts, source_of(event));
    take_captures(armed, event, &firing.captures);
    armed_fire(armed, &firing);
}

static bool is_overdue(const struct armed *armed, const struct open_span *span, uint64_t time)
{
    return time > span->begun && time - span->begun > armed->trigger.condition.limit_ns;
}

static void fire_for_span(struct armed *armed, struct open_span *span, uint64_t time,
                          bool has_ended)
{
    struct firing firing = {.time = time, .captures = span->captures};

    if (!armed_count_firing(armed))
        return;
    span->captures = (value_vector){0};
    firing.cause = (struct snapshot_cause){
        span->source.pid, span->source.tid, span->source.pid_ns, .begin = span->begun, time,
        has_ended};
    memcpy(firing.cause.span, span->name, strnlen(span->name, sizeof firing.cause.span - 1));
    values_add(&firing.facts, "span", VALUE_TEXT, copy_string(span->name));
    values_add_number(&firing.facts, "duration_ns", time - span->begun);
    values_add(&firing.facts, "ended", VALUE_LITERAL, copy_string(has_ended ? "true" : "false"));
    add_source(&firing.facts, span->source);
    armed_fire(armed, &firing);
}

/* A field that only the end has is captured from there. */
static void complete_captures(const struct armed *armed, const struct queued_event *end,
                              value_vector *values)
{
    value_vector later = {0};

    take_captures(armed, end, &later);
    for (size_t index = 0; index < later.count; index++) {
        if (values->items[index].kind == VALUE_UNAVAILABLE) {
            values->items[index].kind = later.items[index].kind;
            values->items[index].text = TAKE(later.items[index].text);
        }
    }
    shape_clear(&firing_shape, &(struct firing){.captures = later});
}

static void judge_span(struct armed *armed, const struct queued_event *event)
{
    struct event_source source = source_of(event);

    if (event->contexts[armed->pid_ns_context])
        memcpy(&source.pid_ns, event->contexts[armed->pid_ns_context], sizeof source.pid_ns);
    /* Across a gap, an end might be paired with the beginning of an earlier span. */
    armed->trigger.dropped += spans_follow_thread(&armed->spans, event, &source);
    /* A thread that has lost an end and then falls silent would seem to hang. */
    if (event->is_beside_loss && armed->trigger.condition.while_open) {
        armed->trigger.dropped += spans_forget(&armed->spans) + 1;
        armed->is_unsaved = true;
    } else if (event_begins_span(event->description)) {
        take_captures(
            armed, event,
            &spans_begin(&armed->spans, event, &source, &armed->trigger.dropped)->captures);
    } else {
        AUTO(open_span_free) struct open_span *span = spans_end(&armed->spans, event, &source);

        armed->ambiguous_spans += span && span->opening.is_ambiguous;
        if (span && spans_has_gap(&armed->spans, span, &source)) {
            armed->trigger.dropped++;
        } else if (span && !span->has_fired && is_overdue(armed, span, event->time)) {
            complete_captures(armed, event, &span->captures);
            fire_for_span(armed, span, event->time, true);
        }
    }
}

/* Every event up to `time` has been judged, so these spans really were open then. */
static bool judge_open_spans(struct armed *armed, uint64_t time, uint64_t deadline)
{
    struct open_span *oldest;

    while ((oldest = TAILQ_FIRST(&armed->spans.unfired)) && is_overdue(armed, oldest, time)) {
        spans_mark_fired(&armed->spans, oldest);
        fire_for_span(armed, oldest, time, false);
        if (armed->firings.count)
            return true;
        if (monotonic_now() >= deadline)
            return false;
    }
    if (!oldest || __builtin_add_overflow(oldest->begun + 1, armed->trigger.condition.limit_ns,
                                          &armed->next_look))
        armed->next_look = 0;
    return true;
}

bool armed_read_events(struct armed *armed, uint64_t deadline, uint64_t latest)
{
    const uint64_t start = monotonic_now();

    /* The event that fired stays in the queue meanwhile, so a daemon's successor would see it. */
    if (!armed_act(armed))
        return true;
    for (struct queued_event event = {0}; queue_next(armed->queue, &event);) {
        if (armed->trigger.condition.kind == CONDITION_SLOW_SPAN)
            judge_span(armed, &event);
        else
            judge_event(armed, &event);
        if (armed->firings.count)
            return true;
        if (monotonic_now() >= deadline)
            return false;
        if (latest != UINT64_MAX && queue_next_time(armed->queue) > latest)
            return false;
    }
    return !armed->trigger.condition.while_open || judge_open_spans(armed, start, deadline);
}

void armed_hear_of_death(struct armed *armed, const struct death *death)
{
    const struct condition *condition = &armed->trigger.condition;
    struct firing firing = {.time = monotonic_now(), .cause = {death->pid, .end = monotonic_now()}};

    if (condition->kind != CONDITION_KILLED || (death->is_known && !WIFSIGNALED(death->status)) ||
        (death->is_known && condition->signals &&
         !(condition->signals & signal_bit(WTERMSIG(death->status)))))
        return;

    const bool matches = glob_matches(condition->rule.name, death->name, strlen(death->name));
    if (matches ? !death->is_known : !*death->name) {
        armed->trigger.dropped++;
        armed->is_unsaved = true;
    }
    if (!matches || !death->is_known || !armed_count_firing(armed))
        return;
    values_add(&firing.facts, "program", VALUE_TEXT, copy_string(death->name));
    values_add_number(&firing.facts, "pid", death->pid);
    values_add(&firing.facts, "signal", VALUE_TEXT, signal_name(WTERMSIG(death->status)));
    armed_fire(armed, &firing);
}
