/* The providers whose events reports understand. Sillage's own have the names of LTTng's. */
#pragma once

#include "base/glob.h"
#include "ctf/reader/reader.h"
#include "shared/span_role.h"

#define FUNCTION_PROVIDER CALL_PROVIDERS
#define HEAP_PROVIDER "lttng_ust_libc"
#define LOCK_PROVIDER "lttng_ust_pthread"
#define STATE_DUMP_PROVIDER "lttng_ust_statedump"
#define LIBRARY_PROVIDER "lttng_ust_lib"

#define FUNCTION_ENTRY FUNCTION_PROVIDER ":func_entry"
#define FUNCTION_EXIT FUNCTION_PROVIDER ":func_exit"

static inline bool class_matches(const struct event_class *class, const char *pattern)
{
    return glob_matches(pattern, class->name, strlen(class->name));
}
