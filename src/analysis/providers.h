/* The providers whose events reports understand. Sillage's own have the names of LTTng's. */
#pragma once

#include "base/glob.h"
#include "base/starts_with.h"
#include "ctf/reader/reader.h"
#include "shared/span_role.h"

#define FUNCTION_PROVIDER CALL_PROVIDERS
#define HEAP_PROVIDER "lttng_ust_libc"
#define LOCK_PROVIDER "lttng_ust_pthread"
#define STATE_DUMP_PROVIDER "lttng_ust_statedump"
#define LIBRARY_PROVIDER "lttng_ust_lib"

/* `record` gives the calls this channel, and nothing else. */
#define FUNCTIONS_CHANNEL "functions"

#define FUNCTION_ENTRY FUNCTION_PROVIDER ":func_entry"
#define FUNCTION_EXIT FUNCTION_PROVIDER ":func_exit"

static inline bool class_matches(const struct event_class *class, const char *pattern)
{
    return glob_matches(pattern, class->name, strlen(class->name));
}

/* For a reader's `wants_file`. */
static inline bool is_file_of_calls(void *context, const char *path)
{
    (void)context;
    return starts_with(basename(path), FUNCTIONS_CHANNEL "_");
}

/* Of an entry or an exit: any other field is an argument or the result. */
static inline bool call_field_is_bookkeeping(const char *name)
{
    return !strcmp(name, "addr") || !strcmp(name, "call_site") || !strcmp(name, CALL_FIELD_BEGAN);
}

static inline bool class_has_call_values(const struct event_class *class)
{
    const struct field *payload = class->scopes[SCOPE_PAYLOAD];

    for (size_t index = 0; payload && index < payload->member_count; index++) {
        if (!call_field_is_bookkeeping(payload->members[index].name))
            return true;
    }
    return false;
}
