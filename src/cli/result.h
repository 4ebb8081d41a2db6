/* What a session command prints: lines for people, or else the result of --mi or --json. */
#pragma once

#include "base/element.h"
#include "cli/general_options.h"

/* Prints one line for people, with control characters escaped, unless the options say not to. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Prints a warning unless --quiet is given, and adds it to the JSON result. */
void warn(const struct error *warning);

/* The <output> of the machine interface, for a command to fill in. */
struct element *result(void);
/* Prints it if --mi or --json asked for it. `error` is the command's, or NULL. */
void result_finish(const char *command, bool success, const struct error *error);
