#include "base/units.h"
#include "cli/session/current.h"
#include "config/destination.h"

#include <inttypes.h>

struct snapshot_action {
    const char *session;
    const char *operand;            /* or NULL */
    struct snapshot_output *output; /* as the options give it */
    struct element *result;
};

static void say_output(const char *indent, const struct snapshot_output *output)
{
    AUTO_FREE char *limit = format_string(" (max size: %" PRIu64 " bytes)", output->max_size);

    say("%s[%u] %s: %s%s", indent, output->id, output->name, output->destination,
        output->max_size ? limit : "");
}

static struct error *record(struct snapshot_action *action)
{
    AUTO_REPLY struct reply reply = {0};

    TRY(ask_daemon(&(struct request){REQUEST_SNAPSHOT, action->session, .output = action->output},
                   &reply));
    remember_destination(action->session, reply.path);
    say("Snapshot recorded successfully for session %s", action->session);
    say("Snapshot written at: %s", reply.path);

    struct element *snapshot = add_object(action->result, "snapshot");

    if (action->output->destination)
        add_text(snapshot, "ctrl_url", action->output->destination);
    add_text(snapshot, "path", reply.path)->json_only = true;
    return NULL;
}

static struct error *add_output(struct snapshot_action *action)
{
    struct snapshot_output *output = action->output;

    if (!output->destination)
        return error_new("Missing folder or URL for the snapshots");
    TRY(edit_session(action->session, config_add_snapshot_output, output));
    if (!output->name)
        output->name = format_string("snapshot-%u", output->id);
    say("Snapshot output successfully added for session %s", action->session);
    say_output("  ", output);

    struct element *snapshot = add_object(action->result, "snapshot");

    add_number(snapshot, "id", output->id);
    add_text(snapshot, "name", output->name);
    add_text(snapshot, "ctrl_url", output->destination);
    add_text(snapshot, "session_name", action->session);
    add_number(snapshot, "max_size", output->max_size);
    return NULL;
}

static struct error *delete_from_config(struct session_config *config, void *data)
{
    const char *which = data;
    uint64_t id = 0;
    bool by_id = parse_count(which, &id);

    return config_delete_snapshot_output(config, by_id ? NULL : which, id);
}

static struct error *delete_output(struct snapshot_action *action)
{
    uint64_t id;

    if (!action->operand)
        return error_new("Missing id or name of the snapshot output");
    TRY(edit_session(action->session, delete_from_config, (char *)action->operand));

    struct element *snapshot = add_object(action->result, "snapshot");
    bool by_id = parse_count(action->operand, &id);

    say("Snapshot output %s%s successfully deleted for session %s", by_id ? "id " : "",
        action->operand, action->session);
    if (by_id)
        add_number(snapshot, "id", id);
    else
        add_text(snapshot, "name", action->operand);
    add_text(snapshot, "session_name", action->session);
    return NULL;
}

static struct error *list_outputs(struct snapshot_action *action)
{
    AUTO_REPLY struct reply reply = {0};

    TRY(ask_about(REQUEST_GET, action->session, &reply));
    TRY(config_require_snapshot_mode(reply.session.config));

    struct element *session = add_object(action->result, "session");

    add_text(session, "name", action->session);

    struct element *snapshots = add_list(session, "snapshots");

    say("Snapshot output list for session %s", action->session);
    if (!reply.session.config->snapshot_outputs.count)
        say("    None");
    VECTOR_FOR_EACH(output, &reply.session.config->snapshot_outputs) {
        struct element *snapshot = add_object(snapshots, "snapshot");
        AUTO_FREE char *control_url = NULL, *data_url = NULL;

        destination_split(output->destination, &control_url, &data_url);
        say_output("    ", output);
        add_number(snapshot, "id", output->id);
        add_text(snapshot, "name", output->name);
        add_text(snapshot, "ctrl_url", control_url);
        add_text(snapshot, "data_url", data_url);
        add_number(snapshot, "max_size", output->max_size);
    }
    return NULL;
}

static const struct verb {
    const char *name;
    struct error *(*run)(struct snapshot_action *action);
    bool takes_output;
    int most_operands;
} verbs[] = {
    {"record", record, true, 1},
    {"add-output", add_output, true, 1},
    {"del-output", delete_output, false, 1},
    {"list-output", list_outputs, false, 0},
};

static struct error *read_output(const struct arguments *arguments, const struct verb *verb,
                                 struct snapshot_action *action)
{
    static const char *const output_options[] = {"name", "max-size", "ctrl-url", "data-url"};

    if (arguments->operand_count - 1 > verb->most_operands)
        return error_new("`snapshot %s` did not expect \"%s\"", verb->name, arguments->operands[1]);
    for (size_t i = 0; i < COUNT_OF(output_options); i++)
        if (!verb->takes_output && option_given(arguments, output_options[i]))
            return error_new("`snapshot %s` has no option --%s", verb->name, output_options[i]);
    if (!verb->takes_output)
        return NULL;
    action->output->name = copy_string(option_value(arguments, "name"));
    TRY(option_size(arguments, "max-size", &action->output->max_size));
    return choose_destination(arguments, action->operand, &action->output->destination);
}

static struct error *run_snapshot(struct arguments *arguments)
{
    __attribute__((cleanup(snapshot_output_clear))) struct snapshot_output output = {0};
    struct snapshot_action action = {.output = &output};

    for (const struct verb *verb = verbs; verb < verbs + COUNT_OF(verbs); verb++) {
        if (strcmp(verb->name, arguments->operands[0] ?: "") != 0)
            continue;

        struct element *element = add_object(result(), "snapshot_action");

        add_text(element, "name", verb->name);
        action.result = add_object(element, "output");
        /* A script passes an empty word for a place that it has not set. */
        action.operand = *(arguments->operands[1] ?: "") ? arguments->operands[1] : NULL;
        TRY(read_output(arguments, verb, &action));
        TRY(choose_session(option_value(arguments, "session"), &action.session));
        return verb->run(&action);
    }
    arguments->exit_status = arguments->operand_count ? EXIT_UNDEFINED : 0;
    return error_new("Say what to do: record, add-output, del-output or list-output");
}

static const struct command_option options[] = {
    SESSION_OPTION,
    {"name", 'n', "NAME", .help = "Start the snapshot folder's name with this"},
    {"max-size", 'm', "SIZE", .help = "Keep only the latest events that fit in this size"},
    {"ctrl-url", 'C', "URL", .help = "With --data-url, a relay as tcp://HOST:PORT"},
    {"data-url", 'D', "URL", .help = "With --ctrl-url, that relay's data port"},
    {0},
};

const struct command snapshot_command = {
    .name = "snapshot",
    .synopsis = "record [OPTION]... [FOLDER | URL]\nadd-output [OPTION]... (FOLDER | URL)\n"
                "del-output (ID | NAME)\nlist-output",
    .summary = "Write out the events that a snapshot session holds",
    .description =
        "`record` copies the buffers to a new trace, and recording goes on. It writes to "
        "the session's one output, unless you name another place.",
    .options = options,
    .most_operands = 2,
    .operand_completion = COMPLETE_PATH,
    .has_result = true,
    .run = run_snapshot,
};
