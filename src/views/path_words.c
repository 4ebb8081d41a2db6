#include "views/path_words.h"

#include "analysis/locks/lock_usage.h"
#include "base/buffer.h"
#include "base/shorten.h"
#include "base/units.h"

#include <math.h>

enum {
    WIDEST_NAME = 48,
    CALLERS_NAMED = 2, /* of the functions in a run of calls, besides the last */
    LEAST_BLIND_PERCENT = 20,
};

/* In `words`, %n is the step's name and %t its thread. */
static const struct step_wording {
    const char *key, *words;
} wordings[] = {
    [PATH_CALL] = {"call", "in "},
    [PATH_SAMPLED] = {"sampled", "sampled in "},
    [PATH_OWN] = {"own", "in nothing that was traced"},
    [PATH_RUNNING] = {"running", "running on a CPU"},
    [PATH_SYSCALL] = {"syscall", "in the system call %n"},
    [PATH_BLOCKED] = {"blocked", "%n"},
    [PATH_LOCK] = {"lock", "waiting for "},
    [PATH_CPU] = {"cpu", "waiting for a CPU"},
    [PATH_ASYNC] = {"async", "waiting for %n"},
    [PATH_TRACER] = {"tracer", "waiting for room in the tracer's buffers"},
    [PATH_HOLDER] = {"holder", "held by %t"},
    [PATH_WAKER] = {"waker", "until woken by %t"},
    [PATH_WORKER] = {"worker", "at work on %t"},
    [PATH_QUEUE] = {"queue", "queued for %t"},
    [PATH_ENDER] = {"ender", "waiting for %t to end it"},
    [PATH_INTERRUPT] = {"interrupt", "until woken by %n"},
    [PATH_RIVAL] = {"rival", "while %t had it"},
    [PATH_HAND_OVER] = {"hand-over", "between holders, until the next one ran"},
    [PATH_UNTIED] = {"untied", "with no span at work for it"},
    [PATH_CYCLE] = {"cycle", "which is on this path already"},
    [PATH_OVERWRITTEN] = {"overwritten", "before the earliest events that were kept"},
};

static const char *const interrupt_names[] = {
    [WAKE_TIMER] = "a timer",
    [WAKE_NETWORK] = "the network",
    [WAKE_DISK] = "a disk",
    [WAKE_DEVICE] = "a device",
    [WAKE_HARD_INTERRUPT] = "a timer or a device",
    [WAKE_SOFT_INTERRUPT] = "the network, a disk or a timer",
};

static const char *const lock_words[] = {
    [LOCK_MUTEX] = "the mutex",         [LOCK_READ_WRITE] = "the rwlock",
    [LOCK_SPIN] = "the spinlock",       [LOCK_SEMAPHORE] = "the semaphore",
    [LOCK_CONDITION] = "the condition", [LOCK_BARRIER] = "the barrier",
    [LOCK_JOIN] = "a thread to end",    [LOCK_ONCE] = "the initialization of",
    [LOCK_FUTEX] = "the futex",
};

static const char *const blind_spot_words[] = {
    [BLIND_STATE] = "whether a thread ran, slept or waited for a CPU. `record --sample` shows "
                    "that, and so does --kernel, as root, with the system calls.",
    [BLIND_FUNCTIONS] = "which functions ran. `record --sample` or --functions shows them.",
    [BLIND_LOCKS] = "which lock a futex was, and who held it. `record --locks` shows that.",
    [BLIND_WAKE_UPS] = "what woke a thread. `record --kernel`, as root, shows that.",
    [BLIND_INTERRUPTS] =
        "whether a thread or an interrupt caused a wake-up, so no thread is blamed. `record "
        "--kernel` shows that. In LTTng, enable sched_waking, irq_* and timer_hrtimer_expire_*.",
    [BLIND_THREAD] = "what a thread that was not traced did. A session that enables the kernel's "
                     "sched_* and system calls, and tracks no process, shows all threads.",
    [BLIND_FLOWS] = "which spans worked for an asynchronous one. sillage_flow() in each tells.",
};

const char *path_step_key(enum path_step_kind kind)
{
    return wordings[kind].key;
}

char *path_step_name(struct analysis *analysis, const struct path_step *step)
{
    if (step->kind == PATH_LOCK)
        return step->piece->lock->kind == LOCK_JOIN
                   ? NULL
                   : lock_name(analysis, step->piece->lock, step->piece->begin);
    if (step->kind == PATH_INTERRUPT)
        return copy_string(interrupt_names[step->piece->wake_source]);
    return step->activity ? copy_string(step->activity->name) : NULL;
}

static void append_call(struct buffer *out, const struct activity *activity,
                        const struct piece *piece)
{
    AUTO_FREE char *name = shorten_name(activity->name, WIDEST_NAME);

    buffer_append_string(out, name);
    if (piece && piece->fields)
        buffer_printf(out, " {%s}", piece->fields);
}

/* It has no source where the trace lacks the `ip` context or the symbols. */
static void append_site(struct buffer *out, const char *before, const struct activity *site)
{
    if (!site || !site->source)
        return;
    buffer_append_string(out, before);
    append_call(out, site, NULL);
    buffer_printf(out, " (%s)", site->source);
}

static void append_calls(struct buffer *out, const struct explained_part *part)
{
    VECTOR(const struct path_node *) run = {0};
    bool has_skipped = false;

    for (const struct path_node *node = part->last; node != part->first->parent;
         node = node->parent)
        *VECTOR_ADD(&run) = node;
    for (size_t at = run.count; at--;) {
        const struct path_step *step = &run.items[at]->step;

        if (at > CALLERS_NAMED && at < run.count - 1 && step->activity->kind != ACTIVITY_SPAN) {
            buffer_append_string(out, has_skipped ? "" : "... > ");
            has_skipped = true;
            continue;
        }
        has_skipped = false;
        append_call(out, step->activity, step->piece);
        if (step->context) {
            buffer_append_string(out, " for ");
            append_call(out, step->context->activity, step->context);
        }
        buffer_append_string(out, at ? " > " : "");
    }
    VECTOR_FREE(&run);
}

static void append_wording(struct buffer *out, struct analysis *analysis,
                           const struct path_node *node)
{
    const struct path_step *step = &node->step;

    for (const char *at = wordings[step->kind].words; *at; at++) {
        if (*at != '%') {
            buffer_append(out, at, 1);
            continue;
        }

        const bool is_thread = *++at == 't';
        AUTO_FREE char *text =
            is_thread ? thread_label(analysis, step->thread) : path_step_name(analysis, step);
        buffer_printf(out, "%s%s", text,
                      is_thread && node->has_several_threads ? " and others" : "");
    }
}

/* Only then is it worth the words: many short calls are another fault than one long one. */
static void append_count(struct buffer *out, const struct explanation *explanation,
                         const struct path_node *node)
{
    const uint64_t typical = llround(node->typical_count);

    if (node->count < 2 || explanation->excerpts->tick > 1)
        return;
    buffer_printf(out, ", %s times", show_count(node->count).text);
    if (typical && typical != node->count && explanation->excerpts[1].tick == 1)
        buffer_printf(out, " (typically %s)", show_count(typical).text);
}

char *part_in_words(const struct explanation *explanation, const struct explained_part *part)
{
    const struct path_node *node = part->last;
    const struct path_step *step = &node->step;
    struct buffer out = {0};

    if (step->kind == PATH_OWN && (!node->parent->parent || node->parent->step.kind == PATH_CALL))
        return copy_string("in itself");
    append_wording(&out, explanation->analysis, node);
    if (step->kind <= PATH_SAMPLED) {
        append_calls(&out, part);
    } else if (step->kind == PATH_LOCK) {
        AUTO_FREE char *name = path_step_name(explanation->analysis, step);

        buffer_printf(&out, "%s%s%s", lock_words[step->piece->lock->kind], name ? " " : "",
                      name ?: "");
        append_site(&out, " at ", step->activity);
    } else if (step->kind == PATH_HOLDER) {
        append_site(&out, ", which took it at ", step->activity);
    } else if ((step->kind == PATH_SYSCALL || step->kind == PATH_ASYNC) && step->piece->fields) {
        buffer_printf(&out, " {%s}", step->piece->fields);
    }
    /* A lock's place in the code may have named the function already. */
    if (step->kind != PATH_CALL && step->context &&
        !(step->activity && strcmp(step->activity->name, step->context->activity->name) == 0)) {
        buffer_append_string(&out, node->count > 1 ? ", longest in " : ", in ");
        append_call(&out, step->context->activity, step->context);
    }
    if (step->kind <= PATH_ASYNC)
        append_count(&out, explanation, node);
    return buffer_take(&out);
}

#define SAY(...) (*VECTOR_ADD(sentences) = format_string(__VA_ARGS__))

void list_blind_spots(const struct explanation *explanation, string_vector *sentences)
{
    const struct analysis *analysis = explanation->analysis;
    const struct excerpt *excerpt = explanation->excerpts;
    const uint64_t *blind_time = explanation->tree.blind_time;
    const uint64_t least = excerpt->mark->duration / (100 / LEAST_BLIND_PERCENT);

    if (excerpt->has_loss)
        SAY("LOST: events were discarded while it lasted, so parts may be missing or misplaced. "
            "Record with larger buffers, or fewer events.");
    if (excerpt->is_restored || excerpt->mark->begin < analysis->all_whole_since)
        SAY("Not seen: its early events, which were overwritten. A larger --buffer-size keeps "
            "more.");
    if (analysis->lacks_thread_ids)
        SAY("Not seen: which thread each event is from, so this is right only for a program with "
            "one. Before tracing, run: sillage add-context -u -t vpid -t vtid");
    for (int spot = BLIND_NONE + 1; spot < BLIND_SPOT_COUNT; spot++) {
        if (blind_time[spot] > least)
            SAY("Not seen: %s%s", blind_spot_words[spot],
                spot == BLIND_STATE && !analysis->locks->all.count ? " --locks shows locks." : "");
    }
    if (excerpt->tick > 1)
        SAY("So much happened that the times are estimates, from one moment in every %s.",
            show_duration(excerpt->tick).text);
    if (excerpt->has_overflowed)
        SAY("Too many calls were open at once to keep them all. The time of the rest goes to "
            "those around them.");
    VECTOR_FOR_EACH(error, &analysis->warnings)
        SAY("%s. %s", (*error)->cause, (*error)->remedy ?: "");
    VECTOR_FOR_EACH(error, &analysis->activities.missing_symbols)
        SAY("%s. %s", (*error)->cause, (*error)->remedy ?: "");
}
