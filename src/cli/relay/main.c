/* The program behind `sillage relay` and `lttng-relayd`. */
#include "cli/settings.h"
#include "session/locate.h"
#include "stream/relay/service.h"

#include <libgen.h>
#include <stdio.h>

static struct error *show_help(void)
{
    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
    AUTO_FREE char *sillage = format_string("%s/../../bin/sillage", dirname(self));

    execl(sillage, sillage, "help", "relay", NULL);
    return error_system(errno, "Cannot run %s", sillage);
}

static struct error *serve(const struct arguments *arguments)
{
    const char *directory = option_value(arguments, "working-directory");
    const char *any_port =
        option_given(arguments, "dynamic-port-allocation") ? "tcp://localhost:0" : NULL;
    AUTO_FREE char *port_folder = any_port ? lttng_run_path("") : NULL;
    struct relay_options options = {
        .quota = option_value(arguments, "quota") ?: DEFAULT_QUOTA,
        .control_url = option_value(arguments, "control-port") ?: any_port ?: "tcp://localhost:5342",
        .data_url = option_value(arguments, "data-port") ?: any_port,
        .live_url = option_value(arguments, "live-port") ?: any_port ?: "tcp://localhost:5344",
        .port_folder = port_folder,
        .ready_process = option_given(arguments, "sig-parent") ? getppid() : 0,
        .tls_folder = option_value(arguments, "tls"),
        .pid_file = option_value(arguments, "pid-file") ?: option_value(arguments, "pidfile"),
        .most_descriptors = UINT64_MAX,
        .detaches = option_given(arguments, "daemonize") || option_given(arguments, "background"),
        .keeps_directory = directory,
        .closes_streams = option_given(arguments, "daemonize"),
        .relay.by_session = option_given(arguments, "group-output-by-session"),
        .relay.no_clear = option_given(arguments, "disallow-clear"),
        .relay.verbose = option_given(arguments, "verbose"),
    };

    TRY(options_exclusive(arguments, "group-output-by-host", "group-output-by-session", NULL));
    TRY(option_count(arguments, "fd-pool-size", &options.most_descriptors));
    if (directory && chdir(directory) != 0)
        return error_system(errno, "Failed to change working directory to %s", directory);
    /* It is chosen as the place for a core dump. */
    if (directory && options.relay.verbose && access(".", W_OK) != 0)
        error_warn(error_new("Working directory \"%s\" is not writable", directory));

    AUTO_FREE char *usual = default_trace_root();
    options.output = option_value(arguments, "output") ?: usual;
    return *options.output ? relay_serve(&options) : error_new("--output cannot be empty");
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
        print_option_names(&relay_command);
        return NULL;
    }
    if (strcmp(program_invocation_short_name, "lttng-relayd") == 0) {
        TRY(settings_add_variable(settings, "LTTNG_RELAYD_DISALLOW_CLEAR", "disallow-clear"));
        TRY(settings_add_variable(settings, "LTTNG_RELAYD_WORKING_DIRECTORY", "working-directory"));
        TRY(settings_add_usual_files(settings));
    }
    TRY(settings_add_typed(settings, typed));
    return serve(&settings->arguments);
}

int main(int argc, char **argv)
{
    struct arguments typed = {0};
    struct settings settings = {&relay_command, .section = "relayd"};

    /* It outlives whoever started it, and must not keep that one's locks or pipes. */
    closefrom(STDERR_FILENO + 1);

    AUTO(error_free) struct error *error = run(argc, argv, &typed, &settings);

    if (error)
        error_print(error, "Error");
    settings_free(&settings);
    arguments_free(&typed);
    return error != NULL;
}
