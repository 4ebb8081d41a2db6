/* The counters of a session's maps: choosing and adding them up, and each way to print them. */
#pragma once

#include "base/element.h"
#include "session/map/reading.h"

enum map_level {
    MAP_PER_CHANNEL,
    MAP_PER_OWNER,
    MAP_PER_PART,
};

typedef VECTOR(uint64_t) number_vector;

/* An empty list lets everything through. */
struct map_selection {
    string_vector channels, keys, key_globs;
    unsigned domains; /* a bit for each */
    unsigned all_of;  /* a bit for each kind of group */
    number_vector users, processes, parts;
    bool leaves_out_zeros;

    enum map_level level;
    bool sorts_by_value, descends;
    uint64_t most_rows;
};

struct map_row {
    const struct read_key *key;
    int64_t value; /* of a histogram, its sum */
    bool has_overflowed;
    uint64_t count;    /* of a histogram's values */
    uint64_t *buckets; /* of a histogram that is not empty, or NULL */
};

struct map_view {
    const struct map_reading *map;
    enum map_level level;
    VECTOR(const struct read_group *) groups;
    number_vector parts;
    VECTOR(struct map_row) rows;
};
typedef VECTOR(struct map_view) map_views;

void map_selection_free(struct map_selection *selection);
bool map_is_selected(const struct map_selection *selection, const struct map_config *map);
/* Adds the tables of one map. They point into it. */
void map_views_add(map_views *views, const struct map_reading *map,
                   const struct map_selection *selection);
void map_views_free(map_views *views);

/* The middle of the bucket that has that share of a histogram's values at or below it. */
uint64_t map_row_percentile(const struct map_row *row, unsigned percent);
const char *map_value_type_of(const struct map_config *map);
/* Of a user or a program, or NULL. */
const char *map_owner_name(const struct read_group *group);

/* In map_formats.c. */
void map_views_say(const map_views *views, const char *session);
void map_views_describe(const map_views *views, const char *session, struct element *parent);
void map_views_as_prometheus(const map_views *views, const char *session, struct buffer *out);
/* Takes views of single parts. */
void map_views_as_sql(const map_views *views, const map_readings *maps, struct buffer *out);
