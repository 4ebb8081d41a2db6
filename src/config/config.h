/* What a user asks of a session: plain data, with no buffers, files or threads behind it. */
#pragma once

#include "error/error.h"
#include "memory/vector.h"

#include <stdbool.h>
#include <stdint.h>

enum domain {
    DOMAIN_USER,
    DOMAIN_KERNEL,
    DOMAIN_COUNT,
};

enum rule_kind {
    RULE_TRACEPOINT,
    RULE_SYSCALL,
    RULE_PROBE,
    RULE_FUNCTION,
    RULE_USERSPACE_PROBE,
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
};

enum {
    BLOCK_FOREVER = -1
};

struct channel_config {
    char *name;
    enum domain domain;
    bool enabled;
    bool overwrite;
    bool per_process;
    bool prefault;      /* touch the buffers at start, so that events take no page faults there */
    bool ordered_clock; /* never stamp an effect before its cause on another CPU */
    uint64_t block_size, block_count; /* LTTng's sub-buffers; powers of two */
    int64_t blocking_timeout_us;      /* 0 discards at once */
    uint64_t switch_timer_us, read_timer_us, monitor_timer_us;
    uint64_t file_size, file_count; /* 0 is no limit */
    VECTOR(struct rule_config) rules;
    string_vector contexts; /* as `add-context --type` takes them; only ever appended to */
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

struct snapshot_output {
    uint32_t id;
    char *name;
    char *destination; /* an absolute path or a relay's URL */
    uint64_t max_size; /* 0 is no limit */
};

struct session_config {
    char *name;
    enum session_mode mode;
    int64_t created; /* seconds since 1970 */
    char *output; /* an absolute path or a relay's URL; NULL for none, and for snapshot sessions */
    char *shm_path; /* or NULL */
    uint64_t live_timer_us;
    uint64_t rotate_every_us, rotate_every_bytes; /* 0 is never */
    VECTOR(struct channel_config) channels;       /* only ever appended to */
    VECTOR(struct snapshot_output) snapshot_outputs;
    struct tracker_config trackers[DOMAIN_COUNT][TRACKED_ID_COUNT];
};

#define CONFIG_MIN_BLOCK_SIZE 4096
#define CONFIG_MAX_RING_SIZE (UINT64_C(16) << 30) /* block_size * block_count, for each CPU */
#define CONFIG_MAX_CONTEXTS 32                    /* in a channel */

struct session_config *session_config_copy(const struct session_config *config);
void session_config_free(struct session_config *config);
DEFINE_CLEANUP(struct session_config *, session_config_free)

/* The form in which the run directory and the control socket carry a configuration. */
struct json_object;
struct json_object *session_config_to_json(const struct session_config *config);
MUST_CHECK struct error *session_config_from_json(struct json_object *json,
                                                  struct session_config **config);
