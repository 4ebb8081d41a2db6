/* `sillage watch`: prints what the notify action sends. */
#include "base/units.h"
#include "cli/session/requests.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

enum {
    JSON_LINE_VERSION = 1
};

static void add_values(struct element *parent, const value_vector *values)
{
    VECTOR_FOR_EACH(value, values)
        add_text(parent, value->name, value->text ?: "null")->kind =
            value->kind == VALUE_TEXT ? ELEMENT_TEXT : ELEMENT_LITERAL;
}

static void print_json(const struct reply *reply)
{
    const struct firing *firing = reply->firing;
    AUTO_ELEMENT struct element root = {0};
    AUTO_BUFFER struct buffer line = {0};

    add_number(&root, "version", JSON_LINE_VERSION);
    if (firing) {
        add_text(&root, "trigger", firing->trigger);
        add_number(&root, "firing", firing->number);
        add_number(&root, "time_ns", firing->time);
        add_text(&root, "condition", condition_names[firing->condition]);
        add_values(&root, &firing->facts);
        add_values(add_object(&root, "captures"), &firing->captures);
    } else {
        add_number(&root, "missed", reply->missed);
    }
    render_json(&root, &line);
    fputs(line.data, stdout);
}

static void print_text(const struct firing *firing)
{
    AUTO_FREE char *description = firing_describe(firing);
    char clock[16] = "";
    struct tm parts;

    if (localtime_r(&(time_t){(time_t)(firing->time / 1000000000)}, &parts))
        strftime(clock, sizeof clock, "%H:%M:%S", &parts);
    say("[%s.%06" PRIu64 "] %s: %s", clock, firing->time % 1000000000 / 1000, firing->trigger,
        description);
}

static bool is_wanted(const struct arguments *arguments, const char *trigger)
{
    for (int index = 0; index < arguments->operand_count; index++) {
        if (strcmp(arguments->operands[index], trigger) == 0)
            return true;
    }
    return !arguments->operand_count;
}

static struct error *explain_silence(const struct arguments *arguments)
{
    AUTO_REPLY struct reply reply = {0};

    TRY(ask_about(REQUEST_LIST_TRIGGERS, NULL, &reply));
    VECTOR_FOR_EACH(trigger, &reply.triggers) {
        VECTOR_FOR_EACH(action, &trigger->actions) {
            if (action->kind == ACTION_NOTIFY && is_wanted(arguments, trigger->name))
                return NULL;
        }
    }
    if (!general.quiet)
        error_warn(error_remedy(
            error_new("No %strigger notifies yet", arguments->operand_count ? "such " : ""),
            "Add one with `sillage add-trigger ... --action=notify`."));
    return NULL;
}

static struct error *run_watch(struct arguments *arguments)
{
    const bool as_json = option_given(arguments, "json");
    uint64_t left = UINT64_MAX;
    struct client *client;

    TRY(option_count(arguments, "count", &left));
    TRY(explain_silence(arguments));
    TRY(reach_daemon(&client));
    TRY(ask_about(REQUEST_SUBSCRIBE, NULL, NULL));
    if (!general.quiet)
        fputs("Watching for notifications. Ctrl-C ends.\n", stderr);
    while (left && fflush(stdout) == 0) {
        AUTO_REPLY struct reply reply = {0};
        AUTO(error_free) struct error *error = client_receive(client, -1, &reply);

        if (error && error->code == REFUSED_NO_DAEMON)
            return error_remedy(error_new("The daemon has ended"),
                                "Run `sillage watch` again: it starts another.");
        TRY(TAKE(error));

        const bool is_shown = reply.firing && is_wanted(arguments, reply.firing->trigger);
        if (reply.missed)
            error_warn(error_new("%s notifications were dropped, as this output could not keep up",
                                 show_count(reply.missed).text));
        if (as_json && (is_shown || reply.missed))
            print_json(&reply);
        else if (is_shown)
            print_text(reply.firing);
        left -= is_shown;
    }
    return left ? error_system(errno, "Cannot write to standard output") : NULL;
}

const struct command watch_command = {
    .name = "watch",
    .synopsis = "[--json] [--count=COUNT] [TRIGGER]...",
    .summary = "Print the notifications of triggers as they come",
    .description = "It shows a line each time that a trigger's notify action runs, with the values "
                   "that the trigger captures. Notifications are not kept for a later `watch`.",
    .options =
        (const struct command_option[]){
            {"json", .help = "Print each as one line of JSON"},
            {"count", 'n', "COUNT", .help = "End after this many"},
            {0},
        },
    .most_operands = ANY_OPERANDS,
    .run = run_watch,
};
