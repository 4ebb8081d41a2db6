#include "cli/result.h"

/* Tools that drive LTTng choose what to ask of it by this version. */
enum {
    LTTNG_MAJOR = 2,
    LTTNG_MINOR = 13,
    LTTNG_PATCH = 9,
};

static struct error *run_version(struct arguments *arguments)
{
    AUTO_FREE char *number = format_string("%d.%d.%d", LTTNG_MAJOR, LTTNG_MINOR, LTTNG_PATCH);
    struct element *version = add_object(result(), "version");

    (void)arguments;
    if (general.as_lttng)
        say("lttng version %s - Sillage " SILLAGE_RELEASE, number);
    else
        say("sillage version " SILLAGE_RELEASE ", with the commands of LTTng %s", number);
    add_text(version, "release", SILLAGE_RELEASE)->json_only = true;
    add_text(version, "string", number);
    add_number(version, "major", LTTNG_MAJOR);
    add_number(version, "minor", LTTNG_MINOR);
    add_text(version, "commit", "");
    add_number(version, "patchLevel", LTTNG_PATCH);
    add_text(version, "name", "Sillage " SILLAGE_RELEASE);
    add_text(version, "description", "A tracer for Linux that takes LTTng's commands");
    add_text(version, "url", "");
    add_text(version, "license", "MIT");
    return NULL;
}

const struct command version_command = {
    .name = "version",
    .summary = "Print the version",
    .has_result = true,
    .run = run_version,
};
