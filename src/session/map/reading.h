/* The counters of a map channel at one moment, as plain data that the control socket can carry. */
#pragma once

#include "config/config_shape.h"
#include "shared/map_table.h"

enum map_group_kind {
    MAP_GROUP_USER,
    MAP_GROUP_PROCESS,
    MAP_GROUP_SHARED, /* the daemon's own: it has no part for each CPU */
    MAP_GROUP_KERNEL, /* nor has this, as the daemon counts the kernel's events too */
};

struct read_key {
    char *text;
    enum map_operation operation;
    bool is_duration;
};

struct read_bucket {
    uint32_t bucket;
    uint64_t count;
};

/* One key's cells in one part. Those that are zero are left out. */
struct read_value {
    uint32_t key, part;
    int64_t value;
    bool has_overflowed;
    VECTOR(struct read_bucket) buckets;
};

struct read_group {
    enum map_group_kind kind;
    uint32_t owner; /* a user's id or a process's */
    char *program;  /* or NULL */
    VECTOR(struct read_value) values;
};

struct map_reading {
    struct map_config config;
    uint32_t cpu_count;
    VECTOR(struct read_key) keys; /* of all the groups */
    VECTOR(struct read_group) groups;
    uint64_t without_room, without_field, unpaired; /* events: see enum map_miss */
    string_vector problems;
};
typedef VECTOR(struct map_reading) map_readings;

/* These end with NULL. The first are LTTng's names. */
extern const char *const map_group_names[];
extern const char *const map_operation_names[];
extern const struct shape map_reading_shape;

static inline bool map_group_has_parts(const struct read_group *group)
{
    return group->kind == MAP_GROUP_USER || group->kind == MAP_GROUP_PROCESS;
}
