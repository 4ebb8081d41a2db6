/* What a user asks of a session: plain data, with no buffers, files or threads behind it. */
#pragma once

#include "base/error.h"
#include "base/vector.h"
#include "config/map_config.h"

enum rule_kind {
    RULE_TRACEPOINT,
    RULE_SYSCALL,
    RULE_PROBE,
    RULE_FUNCTION,
    RULE_USERSPACE_PROBE,
    /* These name loggers: see logging.h. */
    RULE_JUL,
    RULE_LOG4J,
    RULE_LOG4J2,
    RULE_PYTHON,
};

enum level_match {
    LEVEL_ANY,
    LEVEL_AT_LEAST, /* as severe as the rule's level, or more */
    LEVEL_EXACTLY,
};

struct rule_config {
    enum rule_kind kind;
    char *name;     /* a pattern, or the name that a probe's events take */
    char *location; /* of a probe, as typed; otherwise NULL */
    char *filter;   /* as typed, or NULL */
    string_vector exclusions;
    enum level_match level_match;
    int level;
    bool enabled;
    struct map_update update; /* counts only in a map's keeper */
};

enum {
    BLOCK_FOREVER = -1
};

enum reclaim_policy {
    RECLAIM_OFF,
    RECLAIM_CONSUMED,
    RECLAIM_OLDER_THAN,
};

struct channel_config {
    char *name;
    enum domain domain;
    bool enabled;
    bool overwrite;
    bool per_process;
    bool per_channel;   /* one ring for all CPUs */
    bool preallocate;   /* take the buffers' memory at start */
    bool prefault;      /* touch the buffers at start, so that events take no page faults there */
    bool ordered_clock; /* never stamp an effect before its cause on another CPU */
    uint64_t block_size, block_count; /* LTTng's sub-buffers; powers of two */
    int64_t blocking_timeout_us;      /* 0 discards at once */
    uint64_t stall_limit_us; /* if not 0, writers wait no longer for a drain that is stuck */
    uint64_t switch_timer_us, read_timer_us, monitor_timer_us;
    uint64_t watchdog_timer_us; /* only kept, as no writer can stall a ring */
    enum reclaim_policy reclaim;
    uint64_t reclaim_age_us;
    uint64_t file_size, file_count; /* 0 is no limit */
    VECTOR(struct rule_config) rules;
    string_vector contexts; /* as `add-context --type` takes them; only ever appended to */
    /* In the domain of samples, which is never stored or sent. */
    struct {
        uint32_t period_ns;
        bool is_running; /* the tracked process; otherwise it has yet to run its program */
    } sampling;
};

enum tracked_id {
    TRACKED_PID,
    TRACKED_VPID,
    TRACKED_UID,
    TRACKED_VUID,
    TRACKED_GID,
    TRACKED_VGID,
    TRACKED_ID_COUNT,
};

struct tracked_value {
    uint32_t id;
    char *name; /* of the user or group, if it was given by name */
};

/* A zeroed tracker lets every process through. */
struct tracker_config {
    bool restricted;
    VECTOR(struct tracked_value) values;
};

enum session_mode {
    SESSION_NORMAL,
    SESSION_SNAPSHOT,
    SESSION_LIVE,
};

enum trace_format {
    TRACE_FORMAT_DEFAULT, /* CTF 1.8, which every viewer reads */
    TRACE_FORMAT_CTF_1_8,
    TRACE_FORMAT_CTF_2,
};

struct snapshot_output {
    uint32_t id;
    char *name;
    char *destination; /* an absolute path or a relay's URL */
    uint64_t max_size; /* 0 is no limit */
};

struct session_config {
    char *name;
    enum session_mode mode;
    enum trace_format trace_format;
    bool compresses;     /* its streams, wherever they go */
    bool imitates_lttng; /* the command `lttng` made it, so it leaves the files that LTTng would */
    int64_t created;     /* seconds since 1970 */
    char *output; /* an absolute path or a relay's URL; NULL for none, and for snapshot sessions */
    char *shm_path; /* or NULL */
    /* Whose identity root's daemon writes the output under. A uid of 0 is the engine's own. */
    uint32_t owner_uid, owner_gid;
    uint64_t live_timer_us;
    uint64_t rotate_every_us, rotate_every_bytes; /* 0 is never */
    VECTOR(struct channel_config) channels;       /* only ever appended to */
    VECTOR(struct map_config) maps;               /* the same */
    VECTOR(struct snapshot_output) snapshot_outputs;
    uint32_t last_snapshot_output_id; /* ids are never given twice */
    struct tracker_config trackers[DOMAIN_COUNT][TRACKED_ID_COUNT];
};

#define CONFIG_MIN_BLOCK_SIZE 4096
#define CONFIG_MAX_RING_SIZE (UINT64_C(16) << 30) /* block_size * block_count, for each CPU */
#define CONFIG_MAX_CONTEXTS 32                    /* in a channel */
#define CONFIG_MAX_CHANNELS 1024                  /* in a session */
#define CONFIG_MAX_RULES 16384                    /* in a session */
#define CONFIG_MAX_EXCLUSIONS 1024                /* in a rule */
#define CONFIG_MAX_TRACKED 16384                  /* in a tracker */
#define CONFIG_MAX_NAME 255                       /* bytes, of a session or a rule */
#define CONFIG_MAX_FILE_NAME 200                  /* of a channel or a snapshot: files add to it */
#define CONFIG_MAX_FILTER 65535
#define CONFIG_MAX_TIMER_US UINT64_C(0xffffffff)

#define DEFAULT_CHANNEL_NAME "channel0"

/* These end with NULL, and are spelt as the commands' options are. */
extern const char *const rule_kind_names[];
extern const char *const level_match_names[];
extern const char *const tracked_id_names[];
extern const char *const session_mode_names[];
extern const char *const trace_format_names[];
extern const char *const reclaim_policy_names[];

bool domain_takes(enum domain domain, enum rule_kind kind);
bool domain_tracks(enum domain domain, enum tracked_id id);
/* What "pid" means there. Before LTTng had vpid, it meant that in user space. */
enum tracked_id domain_pid_tracker(enum domain domain);

/* A relay's URL, as opposed to a path. */
static inline bool destination_is_remote(const char *destination)
{
    return destination && destination[0] != '/';
}

static inline bool channel_preallocates(const struct channel_config *channel)
{
    return channel->preallocate || channel->prefault;
}

/* LTTng's defaults. The result has no name, rules or contexts, so it owns nothing. */
struct channel_config channel_config_default(enum session_mode mode, enum domain domain,
                                             bool per_process);
/* NULL if there is none. */
struct channel_config *session_config_find_channel(const struct session_config *config,
                                                   enum domain domain, const char *name);
struct map_config *session_config_find_map(const struct session_config *config, enum domain domain,
                                           const char *name);

/* A member's copy owns its strings; clearing frees them but not the member itself. */
struct rule_config rule_config_copy(const struct rule_config *rule);
void rule_config_clear(struct rule_config *rule);
void tracker_config_clear(struct tracker_config *tracker);
void snapshot_output_clear(struct snapshot_output *output);

/* Whether two rules have one definition, enabled or not. */
bool rule_config_same(const struct rule_config *a, const struct rule_config *b);

/*
 * Check names, limits and consistency, and set an `enum refusal` as the error's code. Filters and
 * contexts are left to the code that compiles them.
 */
MUST_CHECK struct error *session_config_check(const struct session_config *config);
MUST_CHECK struct error *snapshot_output_check(const struct snapshot_output *output);
MUST_CHECK struct error *config_require_reclaimable(const struct session_config *config);
/* Refuses a change to what is fixed once a session or a channel exists. */
MUST_CHECK struct error *session_config_check_change(const struct session_config *before,
                                                     const struct session_config *after);

struct session_config *session_config_copy(const struct session_config *config);
void session_config_free(struct session_config *config);
DEFINE_CLEANUP(struct session_config *, session_config_free)

/* The form in which the run directory and the control socket carry a configuration. */
struct json_object;
struct json_object *session_config_to_json(const struct session_config *config);
MUST_CHECK struct error *session_config_from_json(struct json_object *json,
                                                  struct session_config **config);
