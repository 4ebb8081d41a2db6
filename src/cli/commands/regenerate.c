/* `sillage regenerate`, and its older spelling `sillage metadata regenerate`. */
#include "cli/session/current.h"
#include "cli/session/lttng_name.h"

static struct error *run_regenerate(struct arguments *arguments)
{
    const char *what = arguments->operands[0] ?: "", *name;
    bool metadata = strcmp(what, "metadata") == 0;

    if (!metadata && strcmp(what, "statedump") != 0) {
        arguments->exit_status = *what ? EXIT_UNDEFINED : 0;
        return error_new("Say what to regenerate: metadata or statedump");
    }
    TRY(choose_session(option_value(arguments, "session"), &name));
    if (metadata)
        TRY(exit_with_code(arguments, lttng_check_session(name, lttng_check_regeneration)));
    TRY(exit_with_code(
        arguments, ask_about(metadata ? REQUEST_REGENERATE_METADATA : REQUEST_REGENERATE_STATEDUMP,
                             name, NULL)));
    say("%s successfully regenerated for session %s", metadata ? "Metadata" : "State dump", name);
    add_text(add_object(result(), "regenerate_action"), "name", what);
    return NULL;
}

static struct error *run_metadata(struct arguments *arguments)
{
    if (strcmp(arguments->operands[0] ?: "", "regenerate") != 0)
        return error_new("`metadata` has one action: regenerate");
    arguments->operands[0] = "metadata";
    return run_regenerate(arguments);
}

static const struct command_option options[] = {SESSION_OPTION, {0}};

const struct command regenerate_command = {
    .name = "regenerate",
    .synopsis = "metadata | statedump",
    .summary = "Write the metadata or the state dump again",
    .description = "`metadata` takes the wall clock's offset afresh, for use after the time was "
                   "set. `statedump` records the loaded objects again, for use before a snapshot.",
    .options = options,
    .most_operands = 1,
    .has_result = true,
    .run = run_regenerate,
};

const struct command metadata_command = {
    .name = "metadata",
    .synopsis = "regenerate",
    .summary = "An older spelling of `regenerate metadata`",
    .options = options,
    .most_operands = 1,
    .has_result = true,
    .run = run_metadata,
};
