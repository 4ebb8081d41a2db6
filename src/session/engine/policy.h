/* What the engine's two tracers, the daemon and `record`, ask of it differently. */
#pragma once

#include "config/config.h"
#include "session/discovery/survey.h"
#include "shared/registry.h"

struct engine_policy {
    char *state_directory;           /* where sessions are saved for a successor, or NULL */
    char *hint_directory;            /* where programs look for rules and wait for them, or NULL */
    const struct remote_kind *relay; /* NULL if traces cannot be sent away */
    uint64_t identity;               /* marks its segments, so a successor must have the same */
    unsigned place, container_place; /* among the tracers of a registry */

    /* It serves the registries of this size for which audience_of() gives this. 0 is any. */
    size_t registry_size;
    uint64_t audience;
    uint64_t (*audience_of)(const struct registry *registry);
    enum survey_scope scope;

    bool is_open_to_all;       /* it traces the programs of other users too */
    bool finds_own_segments;   /* even its own user's programs make registries and buffers */
    bool has_unknown_programs; /* it did not start them, so more may come at any time */
    bool segments_persist;     /* rules and buffers outlive it, and programs go on recording */
    bool has_workers;          /* each session waits for its files on a thread of its own */
    bool shares_folders;       /* another session may have been given the same output */

    /* These give an error its remedy, in the words of the tracer's own command line. */
    struct error *(*advise_more_room)(struct error *, const struct channel_config *, uint64_t ring);
    struct error *(*advise_larger_blocks)(struct error *, const struct channel_config *, uint64_t);
    /* Remedies for a lack of calls, where the library for functions was loaded and where not. */
    const char *how_to_get_calls, *how_to_load_function_tracing;
};

extern const struct engine_policy recording_policy;
