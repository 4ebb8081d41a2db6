/* What a recording is asked to do, and the session that does it. */
#pragma once

#include "config/config.h"
#include "session/record/preloads.h"
#include "session/trigger/definition.h"

struct record_settings {
    char **command;       /* ends with NULL; unused if there is a `pid` */
    pid_t pid;            /* of a running process to record in place of a command, or 0 */
    uint64_t duration_ns; /* or 0, to record to the end */
    const char *output;   /* NULL for a new folder in the default place */
    bool replaces_trace;
    enum trace_format trace_format;
    bool compresses;

    string_vector events; /* patterns; none means every event */
    string_vector exclusions, contexts;
    const char *filter;                      /* or NULL */
    unsigned preloads;                       /* a bit for each wanted row of preloads[] */
    struct function_choice *function_choice; /* or NULL, for the usual ones */
    uint64_t sample_rate;                    /* each second on the CPU, or 0 for no samples */
    bool with_kernel, without_ids;

    uint64_t buffer_size; /* of each CPU */
    bool discards, waits_forever, prefaults, orders_clock;

    /* With any of these, only the newest events are kept, until one of them has those saved. */
    VECTOR(struct trigger) save_on;
    bool saves_on_crash, saves_at_end;
    uint64_t most_saves; /* on spans and events */
};

struct record_settings record_settings_default(void);
void record_settings_clear(struct record_settings *settings);
/* Adds an occasion to `save_on`, for the caller to complete. It takes the pattern. */
struct condition *record_settings_save_on(struct record_settings *settings,
                                          enum condition_kind kind, char *pattern);

/* The first channel holds the program's events. The output is left for the caller to set. */
MUST_CHECK struct error *record_session_config(const struct record_settings *settings,
                                               struct session_config **config);
