/* Log levels, by the names that LTTng's commands take and print. */
#pragma once

#include "base/error.h"

/* Such as "TRACE_WARNING". */
const char *level_name(int level);
/* In any case, and with or without "TRACE_" or "LTTNG_UST_TRACEPOINT_LOGLEVEL_". */
MUST_CHECK struct error *level_parse(const char *text, int *level);
