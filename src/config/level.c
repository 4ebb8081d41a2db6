#include "config/level.h"

#include "config/refusal.h"

#include <string.h>

static const char *const names[] = {
    "TRACE_EMERG",          "TRACE_ALERT",         "TRACE_CRIT",         "TRACE_ERR",
    "TRACE_WARNING",        "TRACE_NOTICE",        "TRACE_INFO",         "TRACE_DEBUG_SYSTEM",
    "TRACE_DEBUG_PROGRAM",  "TRACE_DEBUG_PROCESS", "TRACE_DEBUG_MODULE", "TRACE_DEBUG_UNIT",
    "TRACE_DEBUG_FUNCTION", "TRACE_DEBUG_LINE",    "TRACE_DEBUG",
};

const char *level_name(int level)
{
    return (size_t)level < COUNT_OF(names) ? names[level] : "UNKNOWN";
}

static const char *without(const char *prefix, const char *text)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
}

static const char *shortest(const char *name)
{
    return without("DEBUG_", without("TRACE_", without("LTTNG_UST_TRACEPOINT_LOGLEVEL_", name)));
}

struct error *level_parse(const char *text, int *level)
{
    for (*level = 0; (size_t)*level < COUNT_OF(names); ++*level)
        if (strcasecmp(shortest(text), shortest(names[*level])) == 0)
            return NULL;
    return error_remedy(REFUSE(REFUSED_INVALID, "Unknown loglevel %s", text),
                        "The levels are EMERG, ALERT, CRIT, ERR, WARNING, NOTICE, INFO, "
                        "DEBUG_SYSTEM, DEBUG_PROGRAM,\nDEBUG_PROCESS, DEBUG_MODULE, DEBUG_UNIT, "
                        "DEBUG_FUNCTION, DEBUG_LINE and DEBUG.");
}
