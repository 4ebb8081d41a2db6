#include "analysis/explain/witness.h"

#include "analysis/calls.h"
#include "analysis/locks/lock_usage.h"
#include "analysis/sampling/sampling.h"
#include "analysis/spans/flows.h"

#include <sys/param.h>

enum {
    MOST_WAITING_FLOWS = 1 << 18
};

/* A flow whose working span has not ended yet. */
struct waiting_flow {
    struct waiting_flow *earlier;
    uint64_t served_id;
    int64_t time;
};

struct witness {
    const struct subject_choice *choice;
    fields_describer *describe;
    struct excerpt *excerpts; /* the subject's is the first */
    size_t excerpt_count;
    struct analysis **analysis;
    bool is_finishing; /* all events have been read */

    struct map flows; /* from a span's id to the latest of its flows */
    size_t flow_count;
    struct map syscalls;     /* from a thread to the system call that it is in */
    struct map sample_times; /* from a thread, plus 1 for its waits, to that of its latest */
    struct wake_watch wake_watch;

    /* Of the event at hand, which is what ends the slices that follow it. */
    const struct traced_thread *thread;
    enum wake_source wake_source;
    uint32_t cpu;
};

#define FOR_EACH_EXCERPT(excerpt, witness)              \
    for (struct excerpt *excerpt = (witness)->excerpts; \
         excerpt < (witness)->excerpts + (witness)->excerpt_count; excerpt++)

static bool is_of_interest(const struct witness *witness, int64_t begin, int64_t end)
{
    FOR_EACH_EXCERPT(excerpt, witness)
    {
        if (begin <= excerpt->mark->end && end >= excerpt->mark->begin)
            return true;
    }
    return false;
}

/* Only the subject's excerpt is put in words, so only that has the fields of `slice`. */
static void add_piece(struct witness *witness, const struct piece *piece, const struct slice *slice)
{
    FOR_EACH_EXCERPT(excerpt, witness)
    {
        struct piece *kept = excerpt_overlaps(excerpt, piece->begin, piece->end)
                                 ? excerpt_add(excerpt, piece)
                                 : NULL;

        if (kept && slice && excerpt == witness->excerpts)
            kept->fields = witness->describe(slice->begin_event, slice->end_event);
    }
}

static struct piece piece_of(enum piece_layer layer, const struct traced_thread *thread,
                             int64_t begin, int64_t end)
{
    return (struct piece){begin, end, (uintptr_t)thread, thread, .layer = layer};
}

static void on_event(void *context, const struct traced_thread *thread,
                     const struct class_info *info, const struct ctf_event *event)
{
    struct witness *witness = context;
    const struct analysis *analysis = *witness->analysis;

    witness->thread = thread;
    witness->cpu = info->cpu ? MIN(event_value(event, info->cpu)->integer, MOST_CPUS) : MOST_CPUS;
    witness->wake_source = info->is_kernel ? wake_watch_take(&witness->wake_watch, analysis->reader,
                                                             thread, info, event)
                                           : WAKE_UNSEEN;
    if (info->opens_subject && thread->tid)
        map_set_pointer(&witness->syscalls, (uintptr_t)thread, info->subject);
    if (analysis->latest_wait) {
        const struct piece wait =
            piece_of(LAYER_TRACER_WAITS, thread, analysis->now - (int64_t)analysis->latest_wait,
                     analysis->now);

        add_piece(witness, &wait, NULL);
    }
}

static void on_loss(void *context, int64_t begin, int64_t end)
{
    struct witness *witness = context;

    FOR_EACH_EXCERPT(excerpt, witness)
    excerpt->has_loss |= begin <= excerpt->mark->end && end >= excerpt->mark->begin;
    wake_watch_lose(&witness->wake_watch, end);
    map_free(&witness->syscalls);
}

static void add_work(struct witness *witness, struct piece worker, uint64_t served_id,
                     int64_t flow_time)
{
    worker.layer = LAYER_WORK;
    worker.owner = served_id;
    worker.flow_time = flow_time;
    add_piece(witness, &worker, NULL);
}

/* Of the flows that are in no excerpt, a span's latest is enough to say what it was busy with. */
static void keep_flow(void *context, const struct flow *flow)
{
    struct witness *witness = context;
    struct waiting_flow *latest = map_get_pointer(&witness->flows, flow->worker_id);

    if (!flow->served_id)
        return;
    if (!flow->worker_id) {
        add_work(witness, piece_of(LAYER_WORK, flow->thread, flow->time, flow->time + 1),
                 flow->served_id, flow->time);
        return;
    }
    if (!latest || is_of_interest(witness, latest->time, latest->time)) {
        if (witness->flow_count == MOST_WAITING_FLOWS) {
            witness->excerpts->has_overflowed = true;
            return;
        }

        struct waiting_flow *earlier = latest;
        (latest = NEW(struct waiting_flow))->earlier = earlier;
        map_set_pointer(&witness->flows, flow->worker_id, latest);
        witness->flow_count++;
    }
    latest->served_id = flow->served_id;
    latest->time = flow->time;
}

static void take_flows(struct witness *witness, struct piece *span)
{
    struct waiting_flow *flow = (void *)(uintptr_t)map_remove(&witness->flows, span->id);

    span->served_id = flow ? flow->served_id : 0;
    for (struct waiting_flow *earlier; flow; flow = earlier, witness->flow_count--) {
        earlier = flow->earlier;
        add_work(witness, *span, flow->served_id, flow->time);
        free(flow);
    }
}

static void add_span(struct witness *witness, const struct slice *slice, struct piece *span)
{
    const bool is_async =
        slice->begin_event && span_role_of(slice->begin_event->class->model_uri).kind == SPAN_ASYNC;

    span->other = slice->end_event ? witness->thread : NULL;
    take_flows(witness, span);
    if (is_async) {
        span->layer = LAYER_AWAITED;
        add_piece(witness, span, NULL);
    }
    if (is_async || (span->other && span->other != span->thread)) {
        span->layer = LAYER_DETACHED;
        span->owner = span->id;
    }
    add_piece(witness, span, slice);
}

static void notice_subject(struct witness *witness, const struct slice *slice,
                           const struct piece *piece)
{
    FOR_EACH_EXCERPT(excerpt, witness)
    {
        const struct instance_mark *mark = excerpt->mark;

        if (slice->begin != mark->begin || slice->end != mark->end || excerpt->subject.activity ||
            slice->thread->own_tid != mark->own_tid ||
            slice->activity->kind != witness->choice->kind ||
            strcmp(slice->activity->name, witness->choice->name) != 0)
            continue;
        excerpt->subject = *piece;
        excerpt->subject.fields = witness->describe(slice->begin_event, slice->end_event);
        excerpt->is_restored = slice->is_restored;
    }
}

static void add_state(struct witness *witness, struct piece *piece)
{
    piece->layer = LAYER_STATES;
    piece->state = piece->thread->state;
    piece->cpu = witness->cpu;
    piece->wake_source = piece->state == STATE_BLOCKED ? witness->wake_source : WAKE_UNSEEN;
    piece->other = piece->wake_source == WAKE_THREAD ? witness->thread : NULL;
    add_piece(witness, piece, NULL);
}

/* Such a call would add nothing to a path, and a recursion has very many. */
static bool is_called_by_itself(const struct slice *slice)
{
    const struct call_stack *stack = slice->thread->calls;

    return slice->track == TRACK_FUNCTIONS && slice->level && stack->frames.count == slice->level &&
           top_of(stack)->activity == slice->activity;
}

static void on_slice(void *context, const struct slice *slice)
{
    struct witness *witness = context;

    /* A path leads only to a thread that is alive, so what it never left is where it still is. */
    const int64_t end = witness->is_finishing && slice->is_unfinished && !slice->is_restored &&
                                slice->end >= slice->thread->last_seen
                            ? INT64_MAX
                            : slice->end;

    if (slice->track == TRACK_SYSCALLS)
        map_remove(&witness->syscalls, (uintptr_t)slice->thread);
    if (!is_of_interest(witness, slice->begin, end) &&
        !(slice->track == TRACK_SPANS && map_get(&witness->flows, slice->id)))
        return;

    struct piece piece = piece_of(LAYER_SPANS, slice->thread, slice->begin, end);
    piece.activity = slice->activity;
    if (slice->track == TRACK_STATE) {
        add_state(witness, &piece);
    } else if (slice->track == TRACK_CPU) {
        piece.layer = LAYER_CPUS;
        piece.owner = slice->level;
        add_piece(witness, &piece, NULL);
    } else if (slice->track <= TRACK_SYSCALLS) {
        piece.id = slice->id;
        if (slice->track == TRACK_SPANS) {
            add_span(witness, slice, &piece);
        } else if (!is_called_by_itself(slice)) {
            piece.layer = slice->track == TRACK_SYSCALLS ? LAYER_SYSCALLS : LAYER_FUNCTIONS;
            add_piece(witness, &piece, slice);
        }
        notice_subject(witness, slice, &piece);
    }
}

static void add_lock_stretch(struct witness *witness, enum piece_layer layer,
                             const struct lock_stretch *stretch)
{
    struct piece piece = piece_of(layer, stretch->thread, stretch->begin, stretch->end);

    piece.activity = stretch->site;
    piece.lock = stretch->lock;
    piece.other = stretch->waker;
    piece.woken_at = stretch->woken_at;
    if (layer == LAYER_HOLDS)
        piece.owner = (uintptr_t)stretch->lock;
    add_piece(witness, &piece, NULL);
}

static void on_lock_wait(void *context, const struct lock_stretch *wait)
{
    add_lock_stretch(context, LAYER_LOCK_WAITS, wait);
}

static void on_lock_hold(void *context, const struct lock_stretch *hold)
{
    add_lock_stretch(context, LAYER_HOLDS, hold);
}

/* Time that no sample saw has no stack, and a brief wait is told again with its share of that. */
static void keep_sample(void *context, const struct stack_sample *sample)
{
    struct witness *witness = context;
    const struct node *node = &sample->tree->nodes.items[sample->node];
    const uint64_t key = (uintptr_t)sample->thread + sample->is_wait;
    const int64_t latest = (int64_t)map_get(&witness->sample_times, key);

    if (sample->time <= latest || (node->depth <= 2 && *node->activity->name == '('))
        return;
    map_set(&witness->sample_times, key, sample->time);

    struct piece piece = sample->is_wait
                             ? piece_of(LAYER_WAIT_STACKS, sample->thread, sample->time,
                                        sample->time + (int64_t)sample->duration)
                             : piece_of(LAYER_SAMPLES, sample->thread, latest, sample->time);
    piece.stacks = sample->tree;
    piece.stack_node = sample->node;
    add_piece(witness, &piece, NULL);
}

/* What had not ended when the trace did is the usual cause of a span that had not either. */
static void add_unfinished_waits(struct witness *witness, const struct analysis *analysis)
{
    VECTOR_FOR_EACH(stuck, &analysis->locks->stuck) {
        const struct lock_wait *wait = &stuck->wait;

        if (wait->is_doubtful)
            continue;
        on_lock_wait(witness, &(struct lock_stretch){
                                  stuck->thread, wait->lock, wait->site, wait->since, INT64_MAX,
                                  wait->lock->kind == LOCK_JOIN ? wait->other : NULL, INT64_MAX,
                                  wait->stack});
        VECTOR_FOR_EACH(hold, &stuck->blockers)
            on_lock_hold(witness, &(struct lock_stretch){hold->user->thread, wait->lock, hold->site,
                                                         hold->since, .end = INT64_MAX});
    }
    VECTOR_FOR_EACH(thread, &analysis->threads) {
        struct piece call = piece_of(LAYER_SYSCALLS, *thread, (*thread)->syscall_begin, INT64_MAX);

        if ((call.activity = map_get_pointer(&witness->syscalls, (uintptr_t)*thread)))
            add_piece(witness, &call,
                      &(struct slice){.begin_event = &(*thread)->syscall_entry.event});
    }
}

struct error *witness_trace(const struct analysis_request *request,
                            const struct subject_choice *choice, fields_describer *describe,
                            struct excerpt *excerpts, struct analysis **analysis)
{
    struct witness witness = {choice, describe, excerpts, 1 + choice->typical_count,
                              .analysis = analysis};
    const struct observer observer = {
        .context = &witness,
        .on_event = on_event,
        .on_slice = on_slice,
        .on_loss = on_loss,
        .on_flow = keep_flow,
        .on_sample = keep_sample,
        .on_lock_wait = on_lock_wait,
        .on_lock_hold = on_lock_hold,
    };
    struct error *error = analysis_open(request, &observer, analysis);

    if (!error) {
        analysis_read(*analysis, UINT64_MAX);
        witness.is_finishing = true;
        error = analysis_finish(*analysis);
    }
    if (!error)
        add_unfinished_waits(&witness, *analysis);
    (*analysis)->observer = NULL;
    /* Spans whose beginning was in doubt had no slice. */
    for (size_t i = 0; i < witness.flows.capacity; i++) {
        struct waiting_flow *flow = (void *)(uintptr_t)witness.flows.entries[i].value;

        for (struct waiting_flow *earlier; flow; flow = earlier) {
            earlier = flow->earlier;
            free(flow);
        }
    }
    map_free(&witness.flows);
    map_free(&witness.syscalls);
    map_free(&witness.sample_times);
    wake_watch_free(&witness.wake_watch);
    return error;
}
