#include "analysis/spans/spans.h"

#include "analysis/spans/flows.h"
#include "analysis/unfinished.h"

#include <sys/param.h>

enum {
    MOST_OPEN_SPANS = 1000000,
    /* One for each bit of a thread's `span_levels`. */
    SPAN_LEVELS = 64,
    RESTORED_LEVEL = 47, /* the last that a page shows, which other spans seldom reach */
    MOST_BETWEEN_SIBLINGS = 64,
};

/* Spans that are open side by side take no self time from each other: what one gets, all do. */
struct span_siblings {
    uint64_t self;
    size_t count;
};

struct span_frame {
    struct span_opening opening;
    struct span_frame *earlier, *later; /* among those of its thread, unless it is loose */
    struct traced_thread *thread;       /* on which it began */
    const struct class_info *info;      /* of its beginning */
    struct activity *activity;
    struct kept_event begin_event; /* whose memory a spare frame keeps */
    uint64_t id, parent_id;
    int64_t begin;
    uint64_t self; /* to which that of its siblings is added, modulo 2^64 */
    struct span_siblings *siblings;
    uint64_t waited_before; /* its thread's `waited` when it began */
    uint32_t node, level;
    uint32_t pid; /* its thread's when it began */
    enum beginning beginning;
    /* It takes none of its thread's time, being asynchronous or outlasting its outer scope. */
    bool is_loose;
    int64_t loose_since; /* less its thread's `waited` */
    bool is_async, is_selected, is_in_tree;
    bool is_counted_by_caller; /* a recursion's time is in the total once */
};

void spans_prepare(struct class_info *infos, size_t count)
{
    struct map ends = {0}; /* from a span's name to one more than the index of a class */
    AUTO_FREE size_t *next_end = allocate(count, sizeof *next_end);

    for (size_t i = 0; i < count; i++) {
        if (infos[i].handle == on_span_end && infos[i].span.half.field_count) {
            next_end[i] = map_get(&ends, infos[i].span.half.name);
            map_set(&ends, infos[i].span.half.name, i + 1);
        }
    }
    for (struct class_info *begin = infos; begin < infos + count; begin++) {
        if (begin->span.half.role.kind != SPAN_HALVES || !begin->span.half.field_count)
            continue;
        for (size_t end = map_get(&ends, begin->span.half.name); end && !begin->may_overlap;
             end = next_end[end - 1])
            begin->may_overlap = span_classes_share_fields(&begin->span, &infos[end - 1].span);
    }
    map_free(&ends);
}

struct activity *spans_innermost(const struct traced_thread *thread)
{
    const struct span_frame *span = thread->latest_span;

    return span && span->beginning != BEGINNING_DOUBTFUL ? span->activity : NULL;
}

uint64_t spans_innermost_id(const struct traced_thread *thread)
{
    return thread->latest_span ? thread->latest_span->id : 0;
}

static void charge(struct traced_thread *thread, int64_t until)
{
    const int64_t own_time = until - thread->waited;
    struct span_frame *top = thread->latest_span;

    if (top)
        *(top->siblings ? &top->siblings->self : &top->self) +=
            MAX(own_time - thread->spans_charged_until, 0);
    thread->spans_charged_until = own_time;
}

/* Whether this is the span for which a snapshot was taken. Each channel reads the clock itself. */
static struct save_cause *cause_of(const struct analysis *analysis, const struct span_frame *span,
                                   int64_t end)
{
    struct save_cause *cause = save_causes_of_span(&analysis->saves, span->activity);

    for (; cause; cause = cause->next_of_span) {
        const int64_t middle = cause->begin + (cause->end - cause->begin) / 2;

        if (cause->thread->own_tid == span->thread->own_tid && span->begin <= middle &&
            middle <= end && llabs(span->begin - cause->begin) < (cause->end - cause->begin) / 8)
            return cause;
    }
    return NULL;
}

static void place_in_tree(struct tree *tree, struct span_frame *span, bool may_overlap)
{
    struct activity *activity = span->activity;
    const struct span_frame *top = span->earlier;
    uint32_t parent = top ? top->node : SPAN_ROOT;

    /* Requests that overlap stand side by side. */
    for (uint32_t at = parent; may_overlap && at != SPAN_ROOT; at = tree->nodes.items[at].parent) {
        if (tree->nodes.items[at].activity == activity)
            parent = tree->nodes.items[at].parent;
    }
    span->node = top && !top->is_in_tree && top->node == parent && parent != SPAN_ROOT
                     ? parent
                     : tree_child(tree, parent, activity);
    span->is_in_tree = span->node != parent;
}

static void join_siblings(struct span_frame *span)
{
    struct span_frame *other = span->earlier;

    for (int left = MOST_BETWEEN_SIBLINGS; other && other->node != span->node && left; left--)
        other = other->earlier;
    if (!other || other->node != span->node || !other->is_in_tree || !span->is_in_tree)
        return;
    if (!other->siblings)
        (other->siblings = NEW(struct span_siblings))->count = 1;
    span->parent_id = other->parent_id;
    span->siblings = other->siblings;
    span->siblings->count++;
    span->self = -span->siblings->self;
}

static inline void leave_thread(struct span_frame *span, int64_t end)
{
    charge(span->thread, end);
    *(span->later ? &span->later->earlier : &span->thread->latest_span) = span->earlier;
    if (span->earlier)
        span->earlier->later = span->later;
    if (!span->siblings)
        return;
    span->self += span->siblings->self;
    if (!--span->siblings->count)
        free(span->siblings);
}

/* The caller has taken it from the pairing. `end_event` is NULL if there is none. */
static void finish(struct analysis *analysis, struct span_frame *span, int64_t end,
                   const struct traced_thread *ending_thread, const struct ctf_event *end_event)
{
    struct traced_thread *thread = span->thread;
    struct activity *activity = span->activity;
    struct save_cause *cause = end_event ? cause_of(analysis, span, end) : NULL;
    const uint64_t elapsed = end - span->begin;
    const uint64_t waited = MAX(thread->waited - span->waited_before,
                                ending_thread != thread ? analysis->latest_wait : 0);
    const uint64_t duration = elapsed - MIN(waited, elapsed);
    const bool is_ambiguous = span->opening.is_ambiguous && end_event;
    const bool is_apart = span->is_loose || span->later || ending_thread != thread;

    if (cause) {
        cause->was_seen = true;
        span->beginning = span->beginning == BEGINNING_DOUBTFUL ? BEGINNING_KNOWN : span->beginning;
    }
    if (span->is_loose)
        span->self += MAX(end - (int64_t)thread->waited - span->loose_since, 0);
    else
        leave_thread(span, end);
    if (span->is_async)
        flows_note_span(analysis, activity, span->pid, &span->begin_event.event, span->id, false);
    if (span->level < SPAN_LEVELS)
        thread->span_levels &= ~(UINT64_C(1) << span->level);

    const bool is_whole = span->beginning == BEGINNING_KNOWN && span->is_selected && end_event;
    if (is_whole ||
        count_partial(analysis, span->beginning, span->is_selected, end_event, duration)) {
        struct tree *tree = &analysis->tree;
        const uint64_t self = MIN(span->self, duration);

        if (span->node == SPAN_ROOT)
            span->is_in_tree = (span->node = tree_child(tree, SPAN_ROOT, activity)) != SPAN_ROOT;
        tree->nodes.items[span->node].self += self;
        tree->nodes.items[span->node].calls += span->is_in_tree;
        activity->count++;
        activity->self += self;
        activity->total += span->is_counted_by_caller ? 0 : duration;
        activity->ambiguous += is_ambiguous;

        const struct slice slice = {
            TRACK_SPANS,
            thread,
            span->level,
            activity,
            span->begin,
            end,
            .id = span->id,
            .parent_id = span->parent_id,
            .duration = duration,
            .self = self,
            .begin_event = &span->begin_event.event,
            .end_event = end_event,
            .is_whole = is_whole && !is_ambiguous,
            .is_recursive = span->is_counted_by_caller,
            .is_apart = is_apart,
            .is_ambiguous = is_ambiguous,
            .is_unfinished = !end_event,
        };
        if (slice.is_whole)
            activity_add_instance(analysis, activity, &slice);
        observe_slice(analysis, &slice);
    }
    *VECTOR_ADD(&analysis->spare_spans) = span;
}

static void give_up(struct analysis *analysis, struct span_frame *span, int64_t until)
{
    /* A scope that outlasts the one around it and never ends was left by a jump. */
    if (span->is_loose && span->info->span.half.role.kind == SPAN_SCOPE &&
        (!span->opening.has_identity || span->opening.takes_place) &&
        !cause_of(analysis, span, INT64_MAX))
        until = MIN(until, span->loose_since + (int64_t)span->thread->waited);
    span_pairing_remove(&analysis->pairing, &span->opening);
    finish(analysis, span, MAX(until, span->begin), span->thread, NULL);
}

static void give_up_abandoned(struct analysis *analysis, int64_t until)
{
    struct span_opening *oldest;

    while ((oldest = span_pairing_oldest(&analysis->pairing)) && oldest->is_abandoned)
        give_up(analysis, (struct span_frame *)oldest, until);
}

static void set_loose(struct span_frame *span, int64_t now)
{
    span->is_loose = true;
    span->loose_since = now - span->thread->waited;
}

static struct span_frame *namesake_of(const struct traced_thread *thread,
                                      const struct activity *activity)
{
    struct span_frame *span = thread->latest_span;

    while (span && span->activity != activity)
        span = span->earlier;
    return span;
}

static const struct span_half *half_of(const struct traced_thread *thread,
                                       const struct class_info *info, const struct ctf_event *event)
{
    return span_class_read((struct span_class *)&info->span, event, thread->pid, thread->own_tid);
}

void spans_begin_as(struct analysis *analysis, struct traced_thread *thread,
                    const struct class_info *info, const struct ctf_event *event,
                    struct activity *activity)
{
    struct span_frame *span = analysis->spare_spans.count
                                  ? analysis->spare_spans.items[--analysis->spare_spans.count]
                                  : NEW(struct span_frame);

    if (analysis->pairing.count == MOST_OPEN_SPANS) {
        struct span_frame *oldest = (struct span_frame *)span_pairing_oldest(&analysis->pairing);

        give_up(analysis, oldest, oldest->thread->last_seen);
    }
    *span = (struct span_frame){
        .thread = thread,
        .info = info,
        .activity = activity,
        .begin_event = span->begin_event,
        .id = ++analysis->latest_id,
        .begin = analysis->now,
        .waited_before = thread->waited,
        .node = SPAN_ROOT,
        .beginning = analysis->beginning,
        .is_async = info->span.half.role.kind == SPAN_ASYNC,
        .is_selected = analysis->is_selected,
    };
    kept_event_set(&span->begin_event, event);
    span_pairing_begin(&analysis->pairing, half_of(thread, info, event), &span->opening);
    span->level = ~thread->span_levels ? __builtin_ctzll(~thread->span_levels) : SPAN_LEVELS;
    thread->span_levels |= thread->span_levels + 1;
    analysis->lacks_thread_ids |= !thread->tid && !span->is_async;
    if (span->is_async) {
        span->pid = thread->pid;
        flows_note_span(analysis, activity, span->pid, event, span->id, true);
        set_loose(span, analysis->now);
        return;
    }

    struct span_frame *left = span->opening.takes_place ? namesake_of(thread, activity) : NULL;
    if (left && (!left->opening.has_identity || left->opening.takes_place)) {
        leave_thread(left, analysis->now);
        set_loose(left, analysis->now);
    }

    const bool may_overlap = info->may_overlap || span->opening.has_identity;
    struct span_frame *namesake =
        span->opening.is_inside_namesake && !may_overlap ? namesake_of(thread, activity) : NULL;
    /* Its end was most likely overwritten, and it would make every later pair ambiguous. */
    while (namesake && namesake->beginning == BEGINNING_DOUBTFUL &&
           span->beginning != BEGINNING_DOUBTFUL && info->span.half.role.kind == SPAN_HALVES) {
        give_up(analysis, namesake, thread->last_seen);
        namesake = namesake_of(thread, activity);
    }
    span->is_counted_by_caller = namesake && namesake->beginning != BEGINNING_DOUBTFUL &&
                                 (namesake->is_selected || namesake->is_counted_by_caller);
    charge(thread, analysis->now);
    span->parent_id = spans_innermost_id(thread);
    if ((span->earlier = thread->latest_span))
        span->earlier->later = span;
    thread->latest_span = span;
    if (span->beginning == BEGINNING_DOUBTFUL)
        return;
    place_in_tree(&analysis->tree, span, !namesake);
    join_siblings(span);
}

void on_span_begin(struct analysis *analysis, struct traced_thread *thread,
                   const struct class_info *info, const struct ctf_event *event)
{
    spans_begin_as(analysis, thread, info, event, info->subject);
}

void on_span_end(struct analysis *analysis, struct traced_thread *thread,
                 const struct class_info *info, const struct ctf_event *event)
{
    const struct observer *observer = analysis->observer;
    struct span_frame *span =
        (struct span_frame *)span_pairing_end(&analysis->pairing, half_of(thread, info, event));

    give_up_abandoned(analysis, analysis->now);
    if ((!span || span->beginning == BEGINNING_DOUBTFUL) && analysis->is_selected &&
        !analysis->is_before_range && observer && observer->on_lone_end)
        observer->on_lone_end(observer->context, thread, info, event);
    if (!span) {
        analysis->unstarted_calls +=
            analysis->beginning == BEGINNING_KNOWN && analysis->is_selected;
        return;
    }
    if (analysis->is_selected && !span->is_selected && span->beginning != BEGINNING_BEFORE_RANGE)
        ((struct class_info *)span->info)->count++;
    span->is_selected = analysis->is_selected |= span->is_selected;

    const bool is_block = info->span.half.role.kind == SPAN_SCOPE && !span->is_loose;
    struct span_frame *inner = is_block && span->thread == thread ? span->later : NULL;
    finish(analysis, span, analysis->now, thread, event);
    for (struct span_frame *next; inner; inner = next) {
        next = inner->later;
        leave_thread(inner, analysis->now);
        set_loose(inner, analysis->now);
    }
}

void spans_end_unfinished(struct analysis *analysis, struct traced_thread *thread, int64_t until)
{
    if (thread->latest_span)
        until = MAX(until, thread->spans_charged_until + (int64_t)thread->waited);
    while (thread->latest_span)
        give_up(analysis, thread->latest_span, until);
}

void spans_end_loose(struct analysis *analysis, const struct traced_thread *process)
{
    struct span_opening *opening = span_pairing_oldest(&analysis->pairing);

    for (struct span_opening *next; opening; opening = next) {
        struct span_frame *span = (struct span_frame *)opening;

        next = TAILQ_NEXT(opening, by_age);
        if (span->is_loose && (!process || span->thread->pid == process->pid))
            give_up(analysis, span, span->thread->last_seen);
    }
}

/* The buffers no longer had its beginning, but the trigger knew when that was. */
static void restore_cause(struct analysis *analysis, const struct save_cause *cause)
{
    const uint64_t duration = cause->end - cause->begin;
    struct activity *activity = cause->span;
    const uint32_t node = tree_child(&analysis->tree, SPAN_ROOT, activity);
    const struct slice slice = {
        TRACK_SPANS,
        cause->thread,
        RESTORED_LEVEL,
        activity,
        cause->begin,
        cause->end,
        .id = ++analysis->latest_id,
        .duration = duration,
        .self = duration,
        .is_whole = cause->has_ended,
        .is_apart = true,
        .is_unfinished = !cause->has_ended,
        .is_restored = true,
    };

    analysis->tree.nodes.items[node].calls++;
    analysis->tree.nodes.items[node].self += duration;
    analysis->restored_causes++;
    activity->count++;
    activity->self += duration;
    activity->total += duration;
    if (cause->has_ended) {
        activity_add_instance(analysis, activity, &slice);
        analysis->unstarted_calls -= analysis->unstarted_calls > 0;
    } else {
        analysis->unfinished_calls++;
        *VECTOR_ADD(&analysis->open) = (struct still_open){cause->thread,   activity, "span",
                                                           BEGINNING_KNOWN, duration, cause->begin};
    }
    observe_slice(analysis, &slice);
}

void spans_list_open(struct analysis *analysis)
{
    struct span_opening *opening = span_pairing_oldest(&analysis->pairing);

    for (; opening; opening = TAILQ_NEXT(opening, by_age)) {
        struct span_frame *span = (struct span_frame *)opening;
        struct save_cause *cause = cause_of(analysis, span, INT64_MAX);

        if (cause && !cause->has_ended) {
            cause->was_seen = true;
            /* A process in a container is not among those that the snapshot lists as running. */
            span->thread->last_seen =
                MAX(span->thread->last_seen, MIN(cause->end, analysis->range_end));
            if (span->beginning == BEGINNING_DOUBTFUL)
                span->beginning = BEGINNING_KNOWN;
        }
        if (span->is_selected)
            list_open(analysis,
                      (struct still_open){span->thread, span->activity,
                                          span->is_async ? "async span" : "span",
                                          .beginning = span->beginning},
                      span->begin + (span->thread->waited - span->waited_before));
    }
    VECTOR_FOR_EACH(cause, &analysis->saves.causes) {
        if (!(*cause)->was_seen && (*cause)->may_be_restored)
            restore_cause(analysis, *cause);
    }
}

void spans_free(struct analysis *analysis)
{
    /* Some are still open if the analysis was given up. */
    for (struct span_opening *open; (open = span_pairing_oldest(&analysis->pairing));) {
        struct span_frame *span = *VECTOR_ADD(&analysis->spare_spans) = (struct span_frame *)open;

        span_pairing_remove(&analysis->pairing, open);
        if (!span->is_loose)
            leave_thread(span, span->begin);
    }
    VECTOR_FOR_EACH(span, &analysis->spare_spans) {
        kept_event_free(&(*span)->begin_event);
        free(*span);
    }
    VECTOR_FREE(&analysis->spare_spans);
}
