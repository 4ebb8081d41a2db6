#include "analysis/explain/path.h"

#include "analysis/locks/lock_usage.h"
#include "analysis/sampling/sampling.h"

#include <sys/param.h>

enum {
    MOST_SIDE_BY_SIDE = 64 /* of the spans that are awaited, or at work, at once */
};

struct path_walk {
    const struct analysis *analysis;
    struct excerpt_moment *moment;
    struct path_of_moment *path;
    const struct traced_thread *threads[MOST_PATH_THREADS];
    size_t thread_count;
};

/* What one thread was in. Any may be NULL. */
struct thread_view {
    const struct traced_thread *thread;
    /* Only what is inside this counts. The rest is what led to it. */
    const struct piece *bound;
    const struct piece *span, *function, *syscall, *state, *lock_wait;
};

static void follow_thread(struct path_walk *walk, const struct traced_thread *thread,
                          const struct piece *bound);

static void add_step(struct path_walk *walk, struct path_step step)
{
    walk->path->steps[walk->path->count++] = step;
}

static bool is_on_path(const struct path_walk *walk, const struct traced_thread *thread)
{
    for (size_t i = 0; i < walk->thread_count; i++) {
        if (walk->threads[i] == thread)
            return true;
    }
    return false;
}

/* The subject is not a step of its own path, but a span that works for it is. */
static const struct piece *if_inside(const struct piece *call, const struct piece *bound)
{
    if (!call || !bound)
        return call;
    if (call->id == bound->id)
        return bound->layer == LAYER_WORK ? call : NULL;
    return call->begin > bound->begin || (call->begin == bound->begin && call->id > bound->id)
               ? call
               : NULL;
}

static const struct piece *innermost_of(const struct piece *span, const struct piece *function)
{
    if (!span || !function)
        return span ?: function;
    return span->begin > function->begin ||
                   (span->begin == function->begin && span->id > function->id)
               ? span
               : function;
}

/*
 * Turns the calls from `first` on, which were added from the innermost, into a path from the
 * outermost. A recursion goes back to its first call, or it would be told level by level.
 */
static void order_calls(struct path_of_moment *path, size_t first)
{
    struct path_step calls[MOST_PATH_CALLS];
    size_t left = path->count - first;

    memcpy(calls, &path->steps[first], left * sizeof *calls);
    for (path->count = first; left--;) {
        size_t at = first;

        while (at < path->count && path->steps[at].activity != calls[left].activity)
            at++;
        if (at == path->count)
            path->steps[at] = calls[left];
        path->count = at + 1;
    }
}

/* The first level of a sample's tree is the program. */
static void add_sampled_stack(struct path_walk *walk, const struct piece *sample)
{
    const struct node *nodes = sample->stacks->nodes.items;
    const size_t first = walk->path->count;

    for (uint32_t at = sample->stack_node;
         nodes[at].parent && walk->path->count - first < MOST_PATH_CALLS; at = nodes[at].parent)
        add_step(walk, (struct path_step){PATH_SAMPLED, .activity = nodes[at].activity});
    order_calls(walk->path, first);
}

static void add_calls(struct path_walk *walk, const struct thread_view *view)
{
    const struct piece *span = view->span, *function = view->function;
    const size_t first = walk->path->count;

    while ((span || function) && walk->path->count - first < MOST_PATH_CALLS) {
        const struct piece *call = innermost_of(span, function);
        const struct piece **next = call == span ? &span : &function;
        /* For whom the span that the path came through works has been said already. */
        const bool names_served = call == span && call->served_id &&
                                  !(view->bound && view->bound->owner == call->served_id);

        add_step(walk, (struct path_step){
                           PATH_CALL, call->activity, .piece = call,
                           names_served ? piece_at(walk->moment, LAYER_DETACHED, call->served_id)
                                        : NULL});
        *next = if_inside(piece_around(walk->moment, call), view->bound);
    }
    order_calls(walk->path, first);
}

static void hand_over(struct path_walk *walk, enum path_step_kind kind, const struct piece *piece,
                      const struct traced_thread *thread)
{
    add_step(walk, (struct path_step){kind, kind == PATH_HOLDER ? piece->activity : NULL, thread,
                                      .piece = piece});
    follow_thread(walk, thread, kind == PATH_WORKER ? piece : NULL);
}

/* Of several that run side by side, the one that ends last is what holds things up. */
static void follow_detached(struct path_walk *walk, const struct piece *span)
{
    const struct piece *work = NULL, *each = piece_at(walk->moment, LAYER_WORK, span->id);

    for (int left = MOST_SIDE_BY_SIDE; each && left; left--) {
        if (!is_on_path(walk, each->thread) && (!work || each->end > work->end))
            work = each;
        each = piece_around(walk->moment, each);
    }
    if (work) {
        hand_over(walk, PATH_WORKER, work, work->thread);
        return;
    }

    const struct piece *next = piece_after(walk->moment, LAYER_WORK, span->id);
    if (next && !is_on_path(walk, next->thread))
        hand_over(walk, PATH_QUEUE, next, next->thread);
    else if (span->other && !is_on_path(walk, span->other))
        hand_over(walk, PATH_ENDER, span, span->other);
    else
        add_step(walk, (struct path_step){.kind = PATH_UNTIED});
    if (!excerpt_has_row(walk->moment->excerpt, LAYER_WORK, span->id))
        walk->path->blind_spot = BLIND_FLOWS;
}

static bool is_in_state(const struct thread_view *view, enum thread_state state)
{
    return view->state && view->state->state == state;
}

/*
 * A thread may begin an asynchronous span and never wait for it. It is taken to wait if it ends the
 * span itself, or goes on at about the moment at which another thread does.
 */
static bool awaits(const struct path_walk *walk, const struct thread_view *view,
                   const struct piece *around, const struct piece *async)
{
    const int64_t goes_on = view->lock_wait                    ? view->lock_wait->woken_at
                            : is_in_state(view, STATE_BLOCKED) ? view->state->end
                            : view->syscall                    ? view->syscall->end
                                                               : around->end;
    const uint64_t apart = (uint64_t)MAX(goes_on, async->end) - MIN(goes_on, async->end);

    if (async->begin < around->begin || async->end > around->end)
        return false;
    if (async->other == view->thread)
        return excerpt_has_row(walk->moment->excerpt, LAYER_WORK, async->id);
    return apart <= ((uint64_t)async->end - async->begin) / 10;
}

static const struct piece *find_awaited(struct path_walk *walk, const struct thread_view *view)
{
    const struct piece *around = view->span ?: view->bound;
    const struct piece *each = piece_at(walk->moment, LAYER_AWAITED, (uintptr_t)view->thread);
    const struct piece *awaited = NULL;

    if (!around || is_in_state(view, STATE_RUNNING))
        return NULL;
    for (int left = MOST_SIDE_BY_SIDE; each && left; left--) {
        /* A traced function that returns in the meantime is the thread's own work. */
        const bool is_busy =
            view->function && !view->state && !view->lock_wait &&
            view->function->end < each->end - (int64_t)(((uint64_t)each->end - each->begin) / 10);

        if (!is_busy && awaits(walk, view, around, each) && (!awaited || each->end > awaited->end))
            awaited = each;
        each = piece_around(walk->moment, each);
    }
    return awaited ? piece_at(walk->moment, LAYER_DETACHED, awaited->id) : NULL;
}

static void follow_wake_up(struct path_walk *walk, const struct thread_view *view)
{
    const struct piece *state = view->state;

    if (!is_in_state(view, STATE_BLOCKED))
        return;
    if (state->wake_source == WAKE_THREAD)
        hand_over(walk, PATH_WAKER, state, state->other);
    else if (state->wake_source > WAKE_THREAD)
        add_step(walk, (struct path_step){PATH_INTERRUPT, .piece = state});
    else if (!strstr(state->activity->name, "sleep")) /* which is ended by a timer */
        walk->path->blind_spot =
            state->wake_source == WAKE_UNCERTAIN ? BLIND_INTERRUPTS : BLIND_WAKE_UPS;
}

static const struct piece *place_of(const struct thread_view *view)
{
    return view->span ?: view->function;
}

static void add_lock_step(struct path_walk *walk, const struct thread_view *view)
{
    add_step(walk, (struct path_step){PATH_LOCK, view->lock_wait->activity, view->thread,
                                      view->lock_wait, place_of(view)});
}

static bool follow_holder(struct path_walk *walk, const struct thread_view *view)
{
    if (!view->lock_wait || is_condition(view->lock_wait->lock->kind))
        return false;

    const struct piece *hold =
        piece_at(walk->moment, LAYER_HOLDS, (uintptr_t)view->lock_wait->lock);
    if (!hold)
        return false;
    add_lock_step(walk, view);
    hand_over(walk, PATH_HOLDER, hold, hold->thread);
    return true;
}

static void follow_lock_wait(struct path_walk *walk, const struct thread_view *view)
{
    const struct piece *wait = view->lock_wait;

    add_lock_step(walk, view);
    if (wait->other && walk->moment->time < wait->woken_at) {
        walk->moment->until = MIN(walk->moment->until, wait->woken_at);
        hand_over(walk, PATH_WAKER, wait, wait->other);
    } else if (excerpt_has_row(walk->moment->excerpt, LAYER_HOLDS, (uintptr_t)wait->lock)) {
        add_step(walk, (struct path_step){.kind = PATH_HAND_OVER});
    } else if (view->state) {
        follow_wake_up(walk, view);
    } else if (wait->end != INT64_MAX) {
        walk->path->blind_spot = BLIND_STATE;
    }
}

static void follow_cpu_wait(struct path_walk *walk, const struct thread_view *view)
{
    const struct piece *rival = piece_at(walk->moment, LAYER_CPUS, view->state->cpu);

    add_step(walk, (struct path_step){PATH_CPU, NULL, view->thread, view->state, place_of(view)});
    if (rival && rival->thread != view->thread)
        add_step(walk, (struct path_step){PATH_RIVAL, .thread = rival->thread, .piece = rival});
}

/* A sample that was taken after the call had ended is of something else. */
static const struct piece *sample_of(struct path_walk *walk, const struct thread_view *view)
{
    const struct piece *call = view->span ?: view->bound;
    const struct piece *sample =
        piece_at(walk->moment, is_in_state(view, STATE_BLOCKED) ? LAYER_WAIT_STACKS : LAYER_SAMPLES,
                 (uintptr_t)view->thread);

    return sample && view->state && !view->function && (!call || sample->end <= call->end) ? sample
                                                                                           : NULL;
}

static void follow_own_time(struct path_walk *walk, const struct thread_view *view)
{
    const struct piece *wait = view->syscall
                                   ?: is_in_state(view, STATE_BLOCKED) ? view->state
                                                                       : NULL;
    const struct piece *sample = sample_of(walk, view);

    add_calls(walk, view);
    if (sample)
        add_sampled_stack(walk, sample);
    if (!wait) {
        add_step(walk, (struct path_step){.kind = view->state ? PATH_RUNNING : PATH_OWN});
        walk->path->blind_spot = !view->state ? BLIND_STATE
                                 : view->function || walk->analysis->sampling->cpu_time
                                     ? BLIND_NONE
                                     : BLIND_FUNCTIONS;
        return;
    }
    add_step(walk, (struct path_step){view->syscall ? PATH_SYSCALL : PATH_BLOCKED, wait->activity,
                                      .piece = wait});
    if (is_in_state(view, STATE_RUNNING))
        add_step(walk, (struct path_step){.kind = PATH_RUNNING});
    follow_wake_up(walk, view);
    if (strstr(wait->activity->name, "futex") && !walk->analysis->locks->all.count)
        walk->path->blind_spot = BLIND_LOCKS;
}

static void follow_thread(struct path_walk *walk, const struct traced_thread *thread,
                          const struct piece *bound)
{
    struct excerpt_moment *moment = walk->moment;
    const uint64_t owner = (uintptr_t)thread;

    if (is_on_path(walk, thread))
        add_step(walk, (struct path_step){PATH_CYCLE, .thread = thread});
    if (is_on_path(walk, thread) || walk->thread_count == MOST_PATH_THREADS)
        return;
    /* Only its switches to and from traced threads are known, which would give a wrong picture. */
    if (walk->thread_count && !thread_was_followed(walk->analysis, thread)) {
        walk->path->blind_spot = BLIND_THREAD;
        return;
    }
    walk->threads[walk->thread_count++] = thread;
    if (piece_at(moment, LAYER_TRACER_WAITS, owner)) {
        walk->path->is_left_out = thread == moment->excerpt->subject.thread;
        add_step(walk, (struct path_step){.kind = PATH_TRACER});
        return;
    }

    const struct thread_view view = {
        .thread = thread,
        .bound = bound,
        .span = if_inside(piece_at(moment, LAYER_SPANS, owner), bound),
        .function = if_inside(piece_at(moment, LAYER_FUNCTIONS, owner), bound),
        .syscall = piece_at(moment, LAYER_SYSCALLS, owner),
        .state = piece_at(moment, LAYER_STATES, owner),
        .lock_wait = piece_at(moment, LAYER_LOCK_WAITS, owner),
    };
    if (follow_holder(walk, &view))
        return;
    if (is_in_state(&view, STATE_PREEMPTED) || is_in_state(&view, STATE_WOKEN)) {
        follow_cpu_wait(walk, &view);
        return;
    }

    const struct piece *awaited = find_awaited(walk, &view);
    if (awaited) {
        add_step(walk, (struct path_step){PATH_ASYNC, awaited->activity, thread, awaited,
                                          place_of(&view)});
        follow_detached(walk, awaited);
    } else if (view.lock_wait) {
        follow_lock_wait(walk, &view);
    } else {
        follow_own_time(walk, &view);
    }
}

void path_follow(const struct analysis *analysis, struct excerpt_moment *moment,
                 struct path_of_moment *path)
{
    const struct piece *subject = &moment->excerpt->subject;
    const int64_t kept_from = MAX(analysis->begin, analysis->all_whole_since);
    struct path_walk walk = {analysis, moment, .path = path};

    path->count = 0;
    path->blind_spot = BLIND_NONE;
    path->is_left_out = false;
    if (moment->excerpt->is_restored && moment->time < kept_from) {
        moment->until = MIN(moment->until, kept_from);
        add_step(&walk, (struct path_step){.kind = PATH_OVERWRITTEN});
    } else if (subject->layer == LAYER_DETACHED) {
        follow_detached(&walk, subject);
    } else {
        follow_thread(&walk, subject->thread, subject);
    }
}
