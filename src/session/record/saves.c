#include "session/record/saves.h"

#include "base/units.h"
#include "ctf/folder_names.h"

#include <sys/wait.h>

enum {
    /* A crash is rare enough to be worth a save after the others have used theirs up. */
    MOST_CRASH_SAVES = 100,
    /* Children that are still running could keep the triggers busy for ever. */
    MOST_LAST_TURNS = 1000,
};

char *save_path(const char *folder, size_t index)
{
    return format_string("%s/" CTF_SAVES_FOLDER "/%zu", folder, index + 1);
}

static struct error *save(struct saves *saves, const char *reason,
                          const struct snapshot_cause *cause)
{
    AUTO_FREE char *path = save_path(saves->folder->path, saves->made.count);

    TRY(session_snapshot_into(saves->session, path, cause));
    *VECTOR_ADD(&saves->made) = copy_string(reason);
    return NULL;
}

static const char *fact(const struct firing *firing, const char *name)
{
    VECTOR_FOR_EACH(value, &firing->facts) {
        if (strcmp(value->name, name) == 0)
            return value->text;
    }
    return "";
}

static char *reason_for(const struct firing *firing)
{
    if (firing->condition == CONDITION_KILLED)
        return format_string("%s (process %s) was ended by %s", fact(firing, "program"),
                             fact(firing, "pid"), fact(firing, "signal"));
    if (firing->condition == CONDITION_EVENT)
        return format_string("%s happened", fact(firing, "event"));
    return format_string("%s %s %s", fact(firing, "span"),
                         strcmp(fact(firing, "ended"), "true") == 0 ? "took"
                                                                    : "was still open after",
                         show_duration(strtoull(fact(firing, "duration_ns"), NULL, 10)).text);
}

static struct error *save_on_firing(void *context, const struct trigger *trigger,
                                    const struct action *action __attribute__((unused)),
                                    struct firing *firing)
{
    struct saves *saves = context;
    const bool is_crash = trigger->condition.kind == CONDITION_KILLED;

    if (is_crash ? saves->made.count - saves->limited >= MOST_CRASH_SAVES
                 : saves->limited >= saves->settings->most_saves) {
        saves->passed_over++;
        return NULL;
    }

    AUTO_FREE char *reason = reason_for(firing);
    TRY(save(saves, reason, &firing->cause));
    saves->limited += !is_crash;
    if (firing->condition == CONDITION_SLOW_SPAN)
        saves->latest_slow = saves->made.count;
    return NULL;
}

struct error *saves_begin(struct saves *saves, struct engine *engine)
{
    if (!saves->settings->save_on.count)
        return NULL;
    TRY(triggers_open(engine, save_on_firing, saves, &saves->triggers));
    /* The command's own end is certain to be known, from its status. */
    triggers_ignore_process(saves->triggers, saves->child->pid);
    VECTOR_FOR_EACH(trigger, &saves->settings->save_on)
        TRY(triggers_add(saves->triggers, trigger));
    return NULL;
}

static void warn_of_misses(const struct trigger *trigger)
{
    const char *last_failure = trigger->actions.items->last_failure;

    if (trigger->dropped)
        error_warn(error_new(trigger->condition.kind == CONDITION_KILLED
                                 ? "It is not known how %s of the command's children ended"
                                 : "%s events came too fast to be judged for a save",
                             show_count(trigger->dropped).text));
    if (last_failure)
        error_warn(error_new("%s saves failed: %s",
                             show_count(trigger->actions.items->failures).text, last_failure));
    VECTOR_FOR_EACH(problem, &trigger->problems)
        error_warn(error_new("%s", *problem));
}

struct error *saves_finish(struct saves *saves, struct engine *engine)
{
    const int status = saves->child->status;
    const struct snapshot_cause command = {saves->child->pid, .end = saves->child->ended_at};

    engine_dispatch(engine);
    for (int turn = 0; turn < MOST_LAST_TURNS && triggers_dispatch(saves->triggers); turn++) {
    }
    for (size_t index = 0; index < triggers_count(saves->triggers); index++) {
        AUTO_TRIGGER struct trigger trigger = triggers_describe(saves->triggers, index);

        warn_of_misses(&trigger);
    }
    if (saves->settings->saves_on_crash && WIFSIGNALED(status) &&
        (crash_signals() & signal_bit(WTERMSIG(status)))) {
        AUTO_FREE char *name = signal_name(WTERMSIG(status));
        AUTO_FREE char *reason = format_string("the command was ended by %s", name);

        return save(saves, reason, &command);
    }
    return saves->settings->saves_at_end ? save(saves, "the command ended", &command) : NULL;
}

void saves_clear(struct saves *saves)
{
    for (size_t left; saves->triggers && (left = triggers_count(saves->triggers));)
        triggers_remove(saves->triggers, left - 1);
    if (saves->triggers)
        triggers_close(saves->triggers);
    string_vector_free(&saves->made);
    *saves = (struct saves){0};
}
