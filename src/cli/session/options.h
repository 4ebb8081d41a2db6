/* The options that several session commands take. */
#pragma once

#include "cli/result.h"
#include "config/edit.h"
#include "config/logging.h"

/* Rows for a command's table of options. */
/* clang-format off */
#define SESSION_OPTION \
    {"session", 's', "SESSION", "Act on this session, not the current one", \
     .completion = COMPLETE_SESSION}
#define DOMAIN_OPTIONS \
    {"userspace", 'u', .help = "In the user-space domain"}, \
    {"kernel", 'k', .help = "In the kernel domain"}
#define LOGGING_OPTIONS \
    {"jul", 'j', .help = "In the domain of java.util.logging"}, \
    {"log4j", 'l', .help = "In the domain of Log4j 1"}, \
    {"log4j2", .help = "In the domain of Log4j 2"}, \
    {"python", 'p', .help = "In the domain of Python's logging"}
#define SEVERAL_SESSIONS_OPTIONS \
    {"all", 'a', .help = "Every session"}, \
    {"glob", 'g', "PATTERN", .help = "Every session whose name matches; * is any text"}
#define NO_WAIT_OPTION \
    {"no-wait", 'n', .help = "The same as without it: the trace is whole when the daemon answers"}
/* clang-format on */

/* Members of a `struct command` whose operand is a session. */
#define TAKES_A_SESSION \
    .most_operands = 1, .operand_completion = COMPLETE_SESSION, .has_result = true

MUST_CHECK struct error *choose_domain(const struct arguments *arguments, enum domain *domain);
/* The one that an option names, or NULL. Its rules are in the user-space domain. */
const struct logging_domain *chosen_logging_domain(const struct arguments *arguments);
/* Splits at the commas that no backslash escapes. `what` is for the error if there is nothing. */
MUST_CHECK struct error *split_list(const char *list, const char *what, string_vector *items);
/* From --ctrl-url and --data-url, or else `other`. NULL if there is neither. */
MUST_CHECK struct error *choose_destination(const struct arguments *arguments, const char *other,
                                            char **destination);
/* In the one spelling that the daemon takes, to be freed. */
MUST_CHECK struct error *choose_probe_location(enum rule_kind kind, const char *typed,
                                               char **location);

#define COMPRESS_HELP "Compress the trace; other viewers then need `sillage decompress`"
#define TRACE_FORMAT_HELP "ctf-1.8, which is the default, or ctf-2"
/* A NULL name leaves the format alone. */
MUST_CHECK struct error *choose_trace_format(const char *name, enum trace_format *format);
