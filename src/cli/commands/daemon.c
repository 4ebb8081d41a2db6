/* Starts and ends the daemon's process. */
#include "base/prefix.h"
#include "cli/commands/load.h"
#include "cli/session/requests.h"
#include "daemon/process.h"
#include "daemon/server.h"
#include "stream/relay/sender.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>

/* What the daemon's process tells its launcher once it listens. */
enum {
    READY_AND_NEW = 'n',
    READY_WITH_SESSIONS = 's',
};

static struct error *serve(const struct arguments *arguments, int launcher)
{
    AUTO(server_close) struct daemon_server *server = NULL;
    struct server_options options = {
        .group = option_value(arguments, "group") ?: "tracing",
        .no_kernel = option_given(arguments, "no-kernel"),
    };
    AUTO_FREE char *module = NULL;

    TRY(prefix_path(PRIVATE_DIRECTORY "/" SENDER_MODULE, &module));
    options.relay = sender_on_demand(module);
    TRY(server_open(&options, &server));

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

static struct error *run_daemon(struct arguments *arguments)
{
    bool detaches = option_given(arguments, "daemonize") || option_given(arguments, "background");
    pid_t parent = getppid();
    int ends[2];

    if (option_given(arguments, "version"))
        return version_command.run(arguments);
    if (option_given(arguments, "stop"))
        return stop_daemon();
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
    return serve(arguments, ends[1]);
}

#define NO_CONSUMER "Sillage has no consumer daemon."
#define OWN_SOCKETS "To run a separate daemon, set LTTNG_HOME."
#define NO_MODULES "Sillage traces the kernel without modules."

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
    {"config", 'f', "PATH", .refusal = "Give the options on the command line."},
    {"client-sock", 'c', "PATH", .refusal = OWN_SOCKETS},
    {"apps-sock", 'a', "PATH", .refusal = OWN_SOCKETS},
    {"agent-tcp-port", 0, "PORT", .refusal = NO_AGENTS},
    {"kmod-probes", 0, "PROBES", .refusal = NO_MODULES},
    {"extra-kmod-probes", 0, "PROBES", .refusal = NO_MODULES},
    {"verbose-consumer", .refusal = NO_CONSUMER},
    {"consumerd32-path", 0, "PATH", .refusal = NO_CONSUMER},
    {"consumerd32-libdir", 0, "PATH", .refusal = NO_CONSUMER},
    {"consumerd64-path", 0, "PATH", .refusal = NO_CONSUMER},
    {"consumerd64-libdir", 0, "PATH", .refusal = NO_CONSUMER},
    {0},
};

const struct command daemon_command = {
    .name = "daemon",
    .synopsis = "[--daemonize] [OPTION]...\n--stop",
    .summary = "Run the session daemon, which commands otherwise start themselves",
    .description = "SIGTERM does what --stop does. After SIGKILL or a crash, programs go on "
                   "recording, and the next daemon adopts their sessions. It is also installed as "
                   "lttng-sessiond.",
    .options = options,
    .run = run_daemon,
};
