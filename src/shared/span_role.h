/* How an event says that it is one half of a span. The probe uses it, so it needs libc alone. */
#pragma once

#include <sillage/event.h>
#include <stdbool.h>
#include <string.h>

#define SPAN_BEGIN_SUFFIX "_begin"
#define SPAN_END_SUFFIX "_end"

/* Fields that the probe adds to a scope's events where their order would not pair them. */
#define SPAN_FIELD_SCOPE "sillage_scope"     /* in both halves: the same number */
#define SPAN_FIELD_THREAD "sillage_thread"   /* in an end: the thread on which it began */
#define SPAN_FIELD_SKIPPED "sillage_skipped" /* in an end: inner namesakes that a jump left */

/* The events of `record --functions`. No filter drops the last two, which are not LTTng's. */
#define CALL_ENTRY_EVENT "lttng_ust_cyg_profile_fast:func_entry"
#define CALL_EXIT_EVENT "lttng_ust_cyg_profile_fast:func_exit"
#define CALL_SWITCH_SUFFIX ":stack_switch"
#define CALL_PROGRAM_END_SUFFIX ":program_end"
#define CALL_PROVIDERS "lttng_ust_cyg_profile*"
/* Entries of a trace's environment that say which calls were left out, unless they are 0. */
#define CALL_LIMIT_DURATION "sillage_calls_min_duration"
#define CALL_LIMIT_DEPTH "sillage_calls_depth"
#define CALL_LIMIT_BELOW "sillage_calls_below"
#define CALL_LIMIT_NAMES "sillage_calls_by_name"
/* Ends an entry that was written late: its true time, or 0 once it has been moved there. */
#define CALL_FIELD_BEGAN "sillage_began"
#define CALL_FIELD_RESULT "retval"

/* Ends the URI of each event of a program in another PID namespace than its tracer's. */
#define URI_PID_NAMESPACE "#pid_ns="

/* `model_uri` may be NULL. */
static inline bool model_uri_is(const char *model_uri, const char *uri)
{
    const size_t length = strlen(uri);

    return model_uri && strncmp(model_uri, uri, length) == 0 &&
           (!model_uri[length] || model_uri[length] == '#');
}

enum span_kind {
    SPAN_NONE,
    SPAN_HALVES, /* also a scope in a program that was built with the headers of 1.0 */
    SPAN_SCOPE,
    SPAN_ASYNC,
};

struct span_role {
    enum span_kind kind;
    bool begins;
};

/* `model_uri` may be NULL. */
static inline struct span_role span_role_of(const char *model_uri)
{
    static const struct {
        const char *uri;
        struct span_role role;
    } roles[] = {
        {SILLAGE_URI_SPAN_BEGIN, {SPAN_HALVES, true}}, {SILLAGE_URI_SPAN_END, {SPAN_HALVES, false}},
        {SILLAGE_URI_SCOPE_BEGIN, {SPAN_SCOPE, true}}, {SILLAGE_URI_SCOPE_END, {SPAN_SCOPE, false}},
        {SILLAGE_URI_ASYNC_BEGIN, {SPAN_ASYNC, true}}, {SILLAGE_URI_ASYNC_END, {SPAN_ASYNC, false}},
    };

    for (size_t i = 0; model_uri && i < sizeof roles / sizeof *roles; i++) {
        if (model_uri_is(model_uri, roles[i].uri))
            return roles[i].role;
    }
    return (struct span_role){SPAN_NONE, false};
}

/* Of the span's name, with which the name of each half starts. */
static inline size_t span_name_length(const char *event)
{
    const char *suffix = strrchr(event, '_');

    return suffix && (!strcmp(suffix, SPAN_BEGIN_SUFFIX) || !strcmp(suffix, SPAN_END_SUFFIX))
               ? (size_t)(suffix - event)
               : strlen(event);
}

/* Where both halves have such a field, their other fields may differ. */
static inline bool span_field_is_id(const char *name)
{
    const char *last_word = strrchr(name, '_');

    return strcmp(last_word ? last_word + 1 : name, "id") == 0;
}
