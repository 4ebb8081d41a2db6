#include "cli/record/saves.h"

#include "base/units.h"
#include "cli/record/summary.h"

#include <sys/wait.h>

enum {
    USUAL_MOST_SAVES = 10,
    /* A crash is rare enough to be worth a save after the others have used theirs up. */
    MOST_CRASH_SAVES = 100,
    /* Children that are still running could keep the triggers busy for ever. */
    MOST_LAST_TURNS = 1000,
};

bool saves_are_wanted(const struct arguments *arguments)
{
    return option_given(arguments, "save-on-crash") || option_given(arguments, "save-on-slow") ||
           option_given(arguments, "save-on-hang") || option_given(arguments, "save-on-event");
}

static struct condition *add_trigger(struct saves *saves, enum condition_kind kind, char *pattern)
{
    struct trigger *trigger = VECTOR_ADD(&saves->wanted);

    trigger->condition.kind = kind;
    trigger->condition.rule.name = pattern;
    VECTOR_ADD(&trigger->actions)->period = 1;
    return &trigger->condition;
}

static struct error *add_slow_span(struct saves *saves, const struct given_option *given)
{
    const char *text = given->value;
    const char *equals = strrchr(text, '=');
    struct condition *condition = add_trigger(
        saves, CONDITION_SLOW_SPAN, equals ? copy_bytes(text, equals - text) : copy_string("*"));

    condition->while_open = strcmp(given->option->name, "save-on-hang") == 0;
    const char *time = equals ? equals + 1 : text;
    const bool is_time = parse_duration(time, 1000, &condition->limit_ns);

    if (is_time && condition->limit_ns && !time[strspn(time, "0123456789. ")])
        return error_remedy(error_new("--%s=%s has no unit", given->option->name, text),
                            "Write %sms for milliseconds, or %sus for microseconds.", text, text);
    if (is_time)
        return NULL;
    return error_remedy(error_new("--%s cannot be \"%s\"", given->option->name, text),
                        "Give a time such as 50ms, or a span and a time: shop:checkout=50ms");
}

struct error *saves_read_options(const struct arguments *arguments, struct saves *saves)
{
    for (int index = 0; index < arguments->option_count; index++) {
        const struct given_option *given = &arguments->options[index];

        if (strcmp(given->option->name, "save-on-slow") == 0 ||
            strcmp(given->option->name, "save-on-hang") == 0)
            TRY(add_slow_span(saves, given));
        if (strcmp(given->option->name, "save-on-event") == 0)
            add_trigger(saves, CONDITION_EVENT, copy_string(given->value));
    }
    if (!saves->wanted.count && option_given(arguments, "max-saves"))
        return error_new("--max-saves needs --save-on-slow, --save-on-hang or --save-on-event");
    saves->at_end = option_given(arguments, "flight-recorder");
    saves->on_crash = option_given(arguments, "save-on-crash");
    if (saves->on_crash)
        add_trigger(saves, CONDITION_KILLED, copy_string("*"))->signals = crash_signals();
    if (saves->wanted.count && option_given(arguments, "discard"))
        return error_new("--discard and the --save-on options exclude each other");
    saves->most = USUAL_MOST_SAVES;
    return option_count(arguments, "max-saves", &saves->most);
}

static struct error *save(struct saves *saves, const char *reason,
                          const struct snapshot_cause *cause)
{
    AUTO_FREE char *below = format_string("saves/%zu", saves->made.count + 1);
    AUTO_FREE char *path = format_string("%s/%s", saves->folder->path, below);

    TRY(session_snapshot_into(saves->session, path, cause));
    *VECTOR_ADD(&saves->made) = (struct save){TAKE(below), copy_string(reason)};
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

static char *explain(const struct firing *firing)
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

static struct error *save_on_firing(void *owner, const struct trigger *trigger,
                                    const struct action *action __attribute__((unused)),
                                    struct firing *firing)
{
    struct saves *saves = owner;
    const bool is_crash = trigger->condition.kind == CONDITION_KILLED;

    if (is_crash ? saves->made.count - saves->limited >= MOST_CRASH_SAVES
                 : saves->limited >= saves->most) {
        saves->passed_over++;
        return NULL;
    }

    AUTO_FREE char *reason = explain(firing);
    TRY(save(saves, reason, &firing->cause));
    saves->limited += !is_crash;
    return NULL;
}

struct error *saves_begin(struct saves *saves, struct engine *engine)
{
    if (!saves->wanted.count)
        return NULL;
    TRY(triggers_open(engine, save_on_firing, saves, &saves->triggers));
    /* The command's own end is certain to be known, from its status. */
    triggers_ignore_process(saves->triggers, saves->child->pid);
    VECTOR_FOR_EACH(trigger, &saves->wanted)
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
    if (saves->on_crash && WIFSIGNALED(status) &&
        (crash_signals() & signal_bit(WTERMSIG(status)))) {
        AUTO_FREE char *name = signal_name(WTERMSIG(status));
        AUTO_FREE char *reason = format_string("the command was ended by %s", name);

        return save(saves, reason, &command);
    }
    return saves->at_end ? save(saves, "the command ended", &command) : NULL;
}

void saves_print(const struct saves *saves, bool quiet)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_FREE char *last = NULL;

    if (saves->passed_over)
        error_warn(error_remedy(
            error_new("%s more occasions were not saved", show_count(saves->passed_over).text),
            "--max-saves sets how many are."));
    if (quiet)
        return;
    VECTOR_FOR_EACH(made, &saves->made) {
        free(last);
        last = format_string("%s/%s", saves->folder->shown, made->path);
        buffer_printf(&text, "Saved %s: %s\n", last, made->reason);
    }
    if (!last)
        buffer_append_string(&text, "Nothing happened that called for a save.\n");
    print_with_next_steps(&text, last);
}

void saves_clear(struct saves *saves)
{
    for (size_t left; saves->triggers && (left = triggers_count(saves->triggers));)
        triggers_remove(saves->triggers, left - 1);
    if (saves->triggers)
        triggers_close(saves->triggers);
    VECTOR_FOR_EACH(trigger, &saves->wanted)
        trigger_clear(trigger);
    VECTOR_FREE(&saves->wanted);
    VECTOR_FOR_EACH(made, &saves->made) {
        free(made->path);
        free(made->reason);
    }
    VECTOR_FREE(&saves->made);
    *saves = (struct saves){0};
}
