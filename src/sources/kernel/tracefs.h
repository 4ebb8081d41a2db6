/*
 * The files of tracefs. libtracefs is not used for this because it mounts tracefs where it finds
 * none, and Sillage changes nothing outside its own instances and probes.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>

#define TRACEFS_PATH "/sys/kernel/tracing"

MUST_CHECK struct error *tracefs_open(int *root);

/* Gives the whole text, to be freed, or NULL with errno set. Serves for /proc as well. */
char *tracefs_read(int directory, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Gives 0 or an errno. Never truncates, which in tracefs means "remove everybody's entries". */
int tracefs_write(int directory, const char *file, const char *text);
MUST_CHECK struct error *tracefs_set(int directory, const char *file, const char *text);
bool tracefs_has(int directory, const char *file);

/* Cuts the text into lines as it goes. */
#define FOR_EACH_LINE(line, text)                                     \
    for (char *rest_ = (text), *line; (line = strsep(&rest_, "\n"));) \
        if (*line)
