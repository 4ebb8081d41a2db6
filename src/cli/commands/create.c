#include "base/prefix.h"
#include "cli/session/current.h"
#include "cli/session/listing_mi.h"
#include "config/destination.h"
#include "daemon/client/child.h"
#include "session/locate.h"
#include "stream/relay/protocol.h"

#include <inttypes.h>
#include <netinet/in.h>
#include <time.h>

#define AUTOMATIC_NAME "auto"
#define LOCAL_RELAY_URL "net://127.0.0.1"

enum {
    DEFAULT_LIVE_TIMER_NS = 1000000000,
    RELAY_START_TIMEOUT_MS = 30000,
};

static struct error *choose_mode(const struct arguments *arguments, struct session_config *config)
{
    uint64_t period_ns = DEFAULT_LIVE_TIMER_NS;

    TRY(options_exclusive(arguments, "snapshot", "live", NULL));
    if (option_given(arguments, "snapshot"))
        config->mode = SESSION_SNAPSHOT;
    if (!option_given(arguments, "live"))
        return NULL;
    TRY(options_exclusive(arguments, "live", "output", "no-output", NULL));
    if (*option_value(arguments, "live"))
        TRY(option_duration(arguments, "live", 1000, &period_ns));
    config->mode = SESSION_LIVE;
    config->live_timer_us = period_ns / 1000;
    return config->live_timer_us ? NULL : error_new("The live timer's period cannot be 0");
}

static struct error *choose_output(const struct arguments *arguments, const char *usual,
                                   struct session_config *config)
{
    AUTO_FREE char *destination = NULL;
    const char *given = option_value(arguments, "output") ?: option_value(arguments, "set-url");

    TRY(options_exclusive(arguments, "output", "set-url", "no-output", "ctrl-url", NULL));
    TRY(choose_destination(arguments, given, &destination));
    if (option_given(arguments, "no-output"))
        return NULL;
    if (!destination)
        destination = copy_string(config->mode == SESSION_LIVE ? LOCAL_RELAY_URL : usual);
    if (config->mode == SESSION_LIVE && !destination_is_remote(destination))
        return error_remedy(error_new("A live session sends its trace to a relay, not to a folder"),
                            "Give --set-url=net://HOST, or no URL for a relay on this machine.");
    return config_set_destination(config, destination);
}

static struct error *configure(const struct arguments *arguments, struct session_config *config)
{
    const char *name = arguments->operands[0];
    const char *shm_path = option_value(arguments, "shm-path");

    if (name && strcmp(name, AUTOMATIC_NAME) == 0)
        return error_new(AUTOMATIC_NAME " is a reserved keyword for default sessions");
    config->created = time(NULL);
    config->imitates_lttng = general.as_lttng;

    AUTO_FREE char *root = default_trace_root(), *shm_root = NULL;
    AUTO_FREE char *folder = unused_stamped_name(root, name ?: AUTOMATIC_NAME, config->created);
    AUTO_FREE char *usual = format_string("%s/%s", root, folder);

    config->name = copy_string(name ?: folder);
    if (shm_path) {
        TRY(absolute_path(shm_path, &shm_root));

        AUTO_FREE char *own =
            unused_stamped_name(shm_root, name ?: AUTOMATIC_NAME, config->created);

        config->shm_path = format_string("%s/%s", shm_root, own);
    }
    TRY(choose_trace_format(option_value(arguments, "trace-format"), &config->trace_format));
    config->compresses = option_given(arguments, "compress");
    TRY(choose_mode(arguments, config));
    return choose_output(arguments, usual, config);
}

static void announce(const struct session_config *config)
{
    static const char *const kinds[] = {"Session", "Snapshot session", "Live session"};

    say("%s %s created.", kinds[config->mode], config->name);
    if (config->output)
        say("Traces will be output to %s", config->output);
    VECTOR_FOR_EACH(output, &config->snapshot_outputs)
        say("Default snapshot output set to %s", output->destination);
    if (config->mode == SESSION_SNAPSHOT)
        say("Its channels overwrite their oldest events, unless told otherwise.");
    if (config->mode == SESSION_LIVE)
        say("Live timer interval set to %" PRIu64 " us", config->live_timer_us);
    if (config->shm_path)
        say("Shared memory path set to %s", config->shm_path);
}

static bool is_port_closed(void)
{
    AUTO_CLOSE int connection = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const struct sockaddr_in address = {.sin_family = AF_INET,
                                        .sin_port = htons(RELAY_PORT),
                                        .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};

    return connect(connection, (const struct sockaddr *)&address, sizeof address) != 0 &&
           errno == ECONNREFUSED;
}

/* Starts a relay at LOCAL_RELAY_URL, unless something listens there already. */
static struct error *ensure_local_relay(void)
{
    AUTO_FREE char *own = NULL;
    AUTO_BUFFER struct buffer output = {0};

    if (!is_port_closed())
        return NULL;
    TRY(prefix_path(COMPAT_DIRECTORY "/bin/lttng-relayd", &own));

    char *const command[] = {(char *)general.relay_path ?: own, "--daemonize", NULL};
    AUTO(error_free)
    struct error *error = spawn_and_gather(command, RELAY_START_TIMEOUT_MS, &output);

    /* A start also fails when another command's start comes first. */
    if (error && is_port_closed())
        return error_prefix(TAKE(error), "Cannot start a relay");
    if (!error)
        say("Started a relay on this machine. It goes on running after the session.");
    return NULL;
}

static struct error *run_create(struct arguments *arguments)
{
    AUTO(session_config_free) struct session_config *config = NEW(struct session_config);
    AUTO_REPLY struct reply reply = {0};

    TRY(configure(arguments, config));
    if (config->mode == SESSION_LIVE && !option_given(arguments, "set-url") &&
        !option_given(arguments, "ctrl-url"))
        TRY(ensure_local_relay());
    TRY(ask_daemon(&(struct request){REQUEST_CREATE, .config = config}, &reply));
    remember_destination(config->name, config->output);
    VECTOR_FOR_EACH(output, &config->snapshot_outputs)
        remember_destination(config->name, output->destination);
    announce(config);
    describe_session(result(), &reply.session);
    warn_of_problems(&reply.report);
    error_warn(set_current_session(config->name));
    return NULL;
}

const struct command create_command = {
    .name = "create",
    .synopsis = "[SESSION] [--snapshot | --live[=PERIOD]] [OPTION]...",
    .summary = "Create a session, and make it the current one",
    .description =
        "A session holds channels and rules, and records between `start` and `stop`. Its "
        "trace goes to ~/lttng-traces/SESSION-DATE-TIME unless you name a place.",
    .options =
        (const struct command_option[]){
            {"output", 'o', "FOLDER", "Write the trace here", .completion = COMPLETE_PATH},
            {"no-output", .help = "Write no trace"},
            {"snapshot", .help = "Keep the latest events in memory, for `snapshot record`"},
            {"live", 0, "[=PERIOD]",
             .help = "Send events to a relay every PERIOD (1 s), for live viewers"},
            {"set-url", 'U', "URL",
             .help = "Send the trace to file://PATH or net://HOST[:PORT][/FOLDER]"},
            {"ctrl-url", 'C', "URL", .help = "With --data-url, a relay as tcp://HOST:PORT"},
            {"data-url", 'D', "URL", .help = "With --ctrl-url, that relay's data port"},
            {"trace-format", 'F', "FORMAT", .help = TRACE_FORMAT_HELP},
            {"compress", 'z', .help = COMPRESS_HELP},
            {"shm-path", 0, "FOLDER", "Keep the buffers in files here, which `crash` can read",
             .completion = COMPLETE_PATH},
            {0},
        },
    .most_operands = 1,
    .has_result = true,
    .run = run_create,
};
