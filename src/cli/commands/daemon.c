/* Starts and ends the daemon's process. */
#include "base/prefix.h"
#include "cli/commands/load.h"
#include "cli/session/requests.h"
#include "cli/settings.h"
#include "config/destination.h"
#include "daemon/process.h"
#include "daemon/server.h"
#include "session/engine/trace_clock.h"
#include "stream/relay/sender.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>

/* What the daemon's process tells its launcher once it listens. */
enum {
    READY_AND_NEW = 'n',
    READY_WITH_SESSIONS = 's',
};

static struct error *write_pid(const char *path)
{
    AUTO_CLOSE int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);

    return file >= 0 && dprintf(file, "%d\n", getpid()) > 0
               ? NULL
               : error_system(errno, "Cannot write %s", path);
}

static struct error *serve(const struct arguments *arguments, const char *asked_pid_path,
                           int launcher)
{
    AUTO(server_close) struct daemon_server *server = NULL;
    struct server_options options = {
        .group = option_value(arguments, "group") ?: "tracing",
        .no_kernel = option_given(arguments, "no-kernel"),
    };
    AUTO_FREE char *module = NULL;
    uint64_t port = 0;

    TRY(option_count(arguments, "agent-tcp-port", &port));
    if (option_given(arguments, "agent-tcp-port") && (!port || port > UINT16_MAX))
        return error_new("--agent-tcp-port must be from 1 to %d", UINT16_MAX);
    options.agent_port = port;
    TRY(option_count(arguments, "event-notifier-error-buffer-size-kernel",
                     &options.most_event_triggers[DOMAIN_KERNEL]));
    TRY(option_count(arguments, "event-notifier-error-buffer-size-userspace",
                     &options.most_event_triggers[DOMAIN_USER]));
    TRY(choose_trace_format(option_value(arguments, "default-trace-format"),
                            &options.trace_format));
    TRY(prefix_path(PRIVATE_DIRECTORY "/" SENDER_MODULE, &module));
    options.relay = sender_on_demand(module);
    TRY(server_open(&options, &server));
    if (asked_pid_path)
        TRY(write_pid(asked_pid_path));

    AUTO_FREE char *pid_path = claim_lttng_pid_file(server_predecessor(server), general.as_lttng);
    char news = server_has_sessions(server) ? READY_WITH_SESSIONS : READY_AND_NEW;

    if (option_given(arguments, "verbose"))
        fprintf(stderr, "The daemon is process %d\n", getpid());
    if (option_given(arguments, "daemonize"))
        leave_standard_streams();

    /* The daemon is of use even if its launcher has been killed. */
    ssize_t told __attribute__((unused)) = write(launcher, &news, 1);

    close(launcher);

    struct error *error = server_run(server);

    if (pid_path)
        unlink(pid_path);
    if (asked_pid_path)
        unlink(asked_pid_path);
    return error;
}

/* The other process of the pair: it waits for the daemon, then loads sessions as any client. */
static struct error *follow_start(struct arguments *arguments, int daemon, pid_t parent)
{
    const char *path = option_value(arguments, "load");
    char news;

    /* A daemon that failed has said why. */
    if (read(daemon, &news, 1) != 1) {
        arguments->exit_status = 1;
        return NULL;
    }
    general.no_daemon_start = true;
    if (news == READY_AND_NEW && path)
        TRY(error_prefix(load_at_start(path), "The daemon runs, but without its sessions"));
    else if (news == READY_AND_NEW)
        error_warn(load_at_start(NULL));
    if (option_given(arguments, "sig-parent"))
        kill(parent, SIGUSR1);
    return NULL;
}

static struct error *stop_daemon(void)
{
    AUTO(client_close) struct client *client = NULL;
    AUTO_REPLY struct reply nothing = {0};

    TRY(client_connect(NULL, &client));
    TRY(client_request(client, &(struct request){.kind = REQUEST_QUIT}, NULL));

    /* It hangs up once the traces are complete, and says so first if one cannot be. */
    AUTO(error_free) struct error *error = client_receive(client, -1, &nothing);
    return error && error->code == REFUSED_STUCK ? TAKE(error) : NULL;
}

/* LTTng takes only the first of a list. The daemon is about to leave the current folder. */
static struct error *settle_meeting_place(void)
{
    static const char variable[] = "LTTNG_UST_CTL_PATH";
    const char *list = getenv(variable) ?: "";
    AUTO_FREE char *first = copy_bytes(list, strcspn(list, ":"));
    AUTO_FREE char *folder = *first ? realpath(first, NULL) : NULL;

    if (*first && !folder)
        return error_system(errno, "Cannot use %s=%s", variable, first);
    if (strchr(list, ':'))
        error_warn(error_new("Only the first folder of %s is used", variable));
    setenv(variable, folder ?: "", true);
    return NULL;
}

static struct error *start_daemon(struct arguments *arguments)
{
    bool detaches = option_given(arguments, "daemonize") || option_given(arguments, "background");
    AUTO_FREE char *pid_path = NULL;
    pid_t parent = getppid();
    int ends[2];

    if (option_given(arguments, "pidfile"))
        TRY(absolute_path(option_value(arguments, "pidfile"), &pid_path));
    TRY(settle_meeting_place());
    clock_plug_in_anchor_path();
    general.quiet = option_given(arguments, "quiet");
    /* A closed standard stream would lend its number to a socket, which is later replaced. */
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            return error_system(errno, "Cannot open /dev/null");

    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;

    if (child < 0)
        return error_system(errno, "Cannot start the daemon's process");

    bool is_daemon = detaches == (child == 0);

    close(ends[!is_daemon]);
    if (!is_daemon)
        return follow_start(arguments, ends[0], parent);
    if (detaches)
        TRY(detach_process(&ends[1]));
    else
        signal(SIGCHLD, SIG_IGN);
    return serve(arguments, pid_path, ends[1]);
}

extern const struct command daemon_command;

static struct error *run_daemon(struct arguments *typed)
{
    __attribute__((cleanup(settings_free))) struct settings settings = {&daemon_command,
                                                                        .section = "sessiond"};

    if (option_given(typed, "version"))
        return version_command.run(typed);
    if (option_given(typed, "stop"))
        return stop_daemon();
    /* Scripts give lttng-sessiond stray words, which it passes over. */
    if (typed->operand_count && !general.as_lttng)
        return error_remedy(
            error_new("`daemon` did not expect the argument \"%s\"", typed->operands[0]),
            "See `sillage help daemon`.");
    TRY(settings_add_usual_files(&settings));
    /* A service manager that runs `sillage daemon` counts on it to stay in the foreground. */
    if (!general.as_lttng) {
        settings_withdraw(&settings, "daemonize");
        settings_withdraw(&settings, "background");
    }
    TRY(settings_add_variable(&settings, "LTTNG_SESSIOND_DEFAULT_TRACE_FORMAT",
                              "default-trace-format"));
    TRY(settings_add_typed(&settings, typed));

    struct error *error = start_daemon(&settings.arguments);

    typed->exit_status = settings.arguments.exit_status;
    return error;
}

#define NO_CONSUMER .help = "Has no effect, as there is no consumer daemon"
#define NO_MODULES .help = "Has no effect, as the kernel is traced without modules"
#define TRIGGER_LIMIT .help = "Allow only so many triggers on that domain's events"

static const struct command_option options[] = {
    {"daemonize", 'd', .help = "Return once the daemon is ready, and leave it running"},
    {"background", 'b', .help = "The same, but it keeps the standard streams"},
    {"stop", .help = "Complete every trace, destroy the sessions and end the daemon"},
    {"sig-parent", 'S', .help = "Send SIGUSR1 to the parent once the daemon is ready"},
    {"group", 'g', "GROUP", .help = "The group that may use root's daemon (tracing)"},
    {"load", 'l', "PATH", "Load these sessions, not ~/.lttng/sessions/auto",
     .completion = COMPLETE_PATH},
    {"no-kernel", .help = "Refuse kernel channels"},
    {"quiet", 'q', .help = "Print only errors"},
    {"verbose", 'v', .help = "Print the daemon's process id"},
    {"version", 'V', .help = "Print the version"},
    {"default-trace-format", 0, "FORMAT",
     .help = "Of sessions that ask for none: ctf-1.8 or ctf-2"},
    {"pidfile", 'p', "PATH", "Keep the daemon's process id in this file",
     .completion = COMPLETE_PATH},
    {"config", 'f', "PATH", "Read more options from the [sessiond] section of an INI file",
     .completion = COMPLETE_PATH},
    {"client-sock", 'c', "PATH", .refusal = "To run a separate daemon, set LTTNG_RUNDIR."},
    {"agent-tcp-port", 0, "PORT", .help = "Listen for Java's and Python's agents on this port"},
    {"apps-sock", 'a', "PATH", .help = "Has no effect, as programs connect to no socket"},
    {"kmod-probes", 0, "PROBES", NO_MODULES},
    {"extra-kmod-probes", 0, "PROBES", NO_MODULES},
    {"event-notifier-error-buffer-size-kernel", 0, "SLOTS", TRIGGER_LIMIT},
    {"event-notifier-error-buffer-size-userspace", 0, "SLOTS", TRIGGER_LIMIT},
    {"spawn-consumers", NO_CONSUMER},
    {"verbose-consumer", 'Z', NO_CONSUMER},
    {"consumerd32-path", 0, "PATH", NO_CONSUMER},
    {"consumerd32-libdir", 0, "PATH", NO_CONSUMER},
    {"consumerd64-path", 0, "PATH", NO_CONSUMER},
    {"consumerd64-libdir", 0, "PATH", NO_CONSUMER},
    {"kconsumerd-cmd-sock", 0, "PATH", NO_CONSUMER},
    {"kconsumerd-err-sock", 0, "PATH", NO_CONSUMER},
    {"ustconsumerd32-cmd-sock", 0, "PATH", NO_CONSUMER},
    {"ustconsumerd32-err-sock", 0, "PATH", NO_CONSUMER},
    {"ustconsumerd64-cmd-sock", 0, "PATH", NO_CONSUMER},
    {"ustconsumerd64-err-sock", 0, "PATH", NO_CONSUMER},
    {0},
};

const struct command daemon_command = {
    .name = "daemon",
    .synopsis = "[--daemonize] [OPTION]...\n--stop",
    .summary = "Run the session daemon, which commands otherwise start themselves",
    .description = "SIGTERM does what --stop does. After SIGKILL or a crash, programs go on "
                   "recording, and the next daemon adopts their sessions. It is also installed as "
                   "lttng-sessiond.\n\nOptions also come from the [sessiond] section of "
                   "/etc/lttng/lttng.conf and ~/.lttng/lttng.conf.",
    .options = options,
    .most_operands = ANY_OPERANDS,
    .run = run_daemon,
};
