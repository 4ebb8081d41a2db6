/* The program behind the exports that need protobuf or HTTP. `sillage export` checks its options.
 */
#include "cli/commands/report.h"
#include "views/export/export.h"

extern const struct command export_command;

static struct error *post(const struct report_request *request, FILE *out)
{
    (void)out;
    return report_to_collector(request, request->detail);
}

static struct error *run(const struct arguments *arguments)
{
    const char *address = option_value(arguments, "to");
    const char *format = option_value(arguments, "format") ?: "otlp";

    return write_report(arguments,
                        address                       ? post
                        : strcmp(format, "otlp") == 0 ? report_as_otlp
                                                      : report_as_pftrace,
                        (struct report_request){.detail = address},
                        option_value(arguments, "output"));
}

int main(int argc, char **argv)
{
    struct arguments arguments = {0};
    bool wants_help;
    AUTO(error_free)
    struct error *error =
        arguments_parse(&export_command, argc, argv, &arguments, &wants_help) ?: run(&arguments);

    if ((fflush(stdout) != 0 || ferror(stdout)) && !error)
        error = error_system(errno, "Cannot write to standard output");
    if (error)
        error_print(error, "Error");
    arguments_free(&arguments);
    return error != NULL;
}
