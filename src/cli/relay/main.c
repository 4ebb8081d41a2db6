/* The program behind `sillage relay` and `lttng-relayd`. */
#include "cli/relay/settings.h"
#include "session/locate.h"
#include "stream/relay/archive.h"
#include "stream/relay/link.h"
#include "stream/relay/server.h"

#include <fcntl.h>
#include <libgen.h>
#include <openssl/ssl.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/resource.h>

DEFINE_CLEANUP(SSL_CTX *, SSL_CTX_free)

static struct error *show_help(void)
{
    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
    AUTO_FREE char *sillage = format_string("%s/../../bin/sillage", dirname(self));

    execl(sillage, sillage, "help", "relay", NULL);
    return error_system(errno, "Cannot run %s", sillage);
}

static void list_options(void)
{
    for (const struct command_option *option = relay_command.options; option->name; option++) {
        if (option->refusal)
            continue;
        printf("--%s\n", option->name);
        if (option->letter)
            printf("-%c\n", option->letter);
    }
}

static struct error *open_root(const struct arguments *arguments, char **root)
{
    const char *directory = option_value(arguments, "working-directory");

    if (directory && chdir(directory) != 0)
        return error_system(errno, "Cannot change to %s", directory);

    AUTO_FREE char *path = copy_string(option_value(arguments, "output")) ?: default_trace_root();

    if (!*path)
        return error_new("--output cannot be empty");
    TRY(archives_recover(path));
    *root = realpath(path, NULL);
    return *root ? NULL : error_system(errno, "Cannot use %s", path);
}

static struct error *choose_descriptor_limit(const struct arguments *arguments, uint64_t *count)
{
    struct rlimit limit;

    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = *count = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    TRY(option_count(arguments, "fd-pool-size", count));
    *count = MIN(*count, limit.rlim_max);
    return NULL;
}

static struct error *listen_all(struct relay_server *server, const struct arguments *arguments)
{
    const char *data_url = option_value(arguments, "data-port");
    bool senders_exposed = false, viewers_exposed = false;

    TRY(server_listen(server, option_value(arguments, "control-port") ?: "tcp://localhost:5342",
                      PEER_SENDER, &senders_exposed));
    if (data_url)
        TRY(server_listen(server, data_url, PEER_SENDER, &senders_exposed));
    TRY(server_listen(server, option_value(arguments, "live-port") ?: "tcp://localhost:5344",
                      PEER_VIEWER, &viewers_exposed));
    if (senders_exposed && !option_given(arguments, "tls"))
        error_warn(error_remedy(error_new("The relay listens beyond loopback without TLS"),
                                "Whoever reaches it can store files under any host's name, and "
                                "traces cross the network in the clear. Add --tls=DIR."));
    if (viewers_exposed)
        error_warn(error_remedy(error_new("The live port is open beyond loopback, and its protocol "
                                          "has no TLS"),
                                "Whoever reaches it can read every live session. Prefer a tunnel, "
                                "such as `ssh -L 5344:localhost:5344`."));
    return NULL;
}

/* The parent writes the file, so that it is there when the command returns. */
static struct error *go_to_background(const struct arguments *arguments)
{
    const char *path = option_value(arguments, "pidfile");
    bool silent = option_given(arguments, "daemonize");
    AUTO_CLOSE int file = path ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644) : -1;

    if (path && file < 0)
        return error_system(errno, "Cannot write %s", path);

    bool detach = silent || option_given(arguments, "background");
    pid_t pid = detach ? fork() : getpid();

    if (pid < 0)
        return error_system(errno, "Cannot go into the background");
    if (pid && path)
        dprintf(file, "%d\n", pid);
    if (pid && detach)
        _exit(0);
    if (detach)
        setsid();
    if (silent && !(freopen("/dev/null", "r", stdin) && freopen("/dev/null", "w", stdout) &&
                    freopen("/dev/null", "w", stderr)))
        return error_system(errno, "Cannot open /dev/null");
    return NULL;
}

static struct error *serve(const struct arguments *arguments)
{
    AUTO_FREE char *root = NULL;
    AUTO(SSL_CTX_free) SSL_CTX *tls = NULL;
    struct depot depot = {
        .by_session = option_given(arguments, "group-output-by-session"),
        .no_clear = option_given(arguments, "disallow-clear"),
        .verbose = option_given(arguments, "verbose"),
    };
    AUTO(server_close) struct relay_server *server = NULL;
    uint64_t descriptor_limit;

    TRY(options_exclusive(arguments, "group-output-by-host", "group-output-by-session", NULL));
    TRY(quotas_parse(option_value(arguments, "quota") ?: DEFAULT_QUOTA, &depot.quotas));
    TRY(choose_descriptor_limit(arguments, &descriptor_limit));
    TRY(open_root(arguments, &root));
    depot.root = root;
    if (option_given(arguments, "tls"))
        TRY(tls_context_open(option_value(arguments, "tls"), &tls));
    TRY(server_open(&depot, tls, descriptor_limit, &server));
    TRY(listen_all(server, arguments));
    TRY(go_to_background(arguments));
    if (depot.verbose || isatty(STDERR_FILENO))
        fprintf(stderr, "Listening. Traces go to %s\n", root);

    struct error *error = server_run(server);

    quotas_free(&depot.quotas);
    return error;
}

static struct error *run(int argc, char **argv, struct arguments *typed, struct settings *settings)
{
    bool wants_help;

    TRY(arguments_parse(&relay_command, argc, argv, typed, &wants_help));
    if (wants_help)
        return show_help();
    if (option_given(typed, "version")) {
        puts(SILLAGE_RELEASE);
        return NULL;
    }
    if (option_given(typed, "list-options")) {
        list_options();
        return NULL;
    }
    TRY(settings_gather(typed, strcmp(program_invocation_short_name, "lttng-relayd") == 0,
                        settings));
    return serve(&settings->arguments);
}

int main(int argc, char **argv)
{
    struct arguments typed = {0};
    struct settings settings = {0};

    /* It outlives whoever started it, and must not keep that one's locks or pipes. */
    closefrom(STDERR_FILENO + 1);

    AUTO(error_free) struct error *error = run(argc, argv, &typed, &settings);

    if (error)
        error_print(error, "Error");
    settings_free(&settings);
    arguments_free(&typed);
    return error != NULL;
}
