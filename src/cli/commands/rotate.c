#include "cli/session/current.h"
#include "cli/session/lttng_name.h"
#include "config/destination.h"

static void describe_location(struct element *location, const char *path)
{
    struct relay_address address;

    if (!destination_is_remote(path)) {
        add_text(add_object(location, "local"), "absolute_path", path);
        return;
    }

    struct element *relay = add_object(location, "relay");

    relay_address_parse(path, &address);
    add_text(relay, "host", address.host);
    add_number(relay, "control_port", address.control_port);
    add_number(relay, "data_port", address.data_port);
    add_text(relay, "protocol", "TCP");
    add_text(relay, "relative_path", address.folder);
    free(address.host);
}

static struct error *run_rotate(struct arguments *arguments)
{
    AUTO_REPLY struct reply reply = {0};
    const char *name;

    TRY(choose_session(arguments->operands[0], &name));
    TRY(lttng_check_session(name, lttng_check_rotation));
    TRY(ask_about(REQUEST_ROTATE, name, &reply));
    say("Trace chunk archive for session %s is now readable at %s", name, reply.path);

    struct element *rotation = add_object(result(), "rotation");

    add_text(rotation, "session_name", name);
    add_text(rotation, "state", "COMPLETED");
    describe_location(add_object(rotation, "location"), reply.path);
    return NULL;
}

const struct command rotate_command = {
    .name = "rotate",
    .synopsis = "[SESSION]",
    .summary = "Archive what a session has recorded, and go on recording",
    .description = "The archive is a whole trace in the session's `archives` folder, which you may "
                   "read, move or delete.",
    .options = (const struct command_option[]){NO_WAIT_OPTION, {0}},
    TAKES_A_SESSION,
    .run = run_rotate,
};
