/* Maps: counters that triggers keep in place of a trace. */
#pragma once

#include "base/error.h"
#include "base/vector.h"
#include "config/domain.h"

enum map_value_type {
    MAP_VALUES_WIDEST,
    MAP_VALUES_32,
    MAP_VALUES_64,
};

struct map_config {
    char *name;
    enum domain domain;
    enum map_value_type value_type;
    uint32_t most_keys;
    bool counts_each_match; /* also where several triggers give an event the same key */
    bool per_process;
    bool drops_dead; /* the counters of a process end with it, and are not added to the shared ones
                      */
};

/* What an event adds, and to which key. With neither field, it adds one. */
struct map_update {
    char *key; /* a template; NULL if there is no update */
    char *sum, *histogram;
};

#define MAP_DEFAULT_KEYS 4096
#define CONFIG_MAX_MAP_KEYS (1 << 20)
#define CONFIG_MAX_MAPS 256 /* in a session */

/* It ends with NULL, and is spelt as `add-map-channel` takes it. */
extern const char *const map_value_type_names[];
/* The same in a session file. */
extern const char *const map_value_type_words[];

struct template_part {
    bool is_placeholder;
    char *text; /* with its braces gone */
};
typedef VECTOR(struct template_part) key_template;

#define PLACEHOLDER_EVENT "event_name"
#define PLACEHOLDER_PROVIDER "provider_name"
#define PLACEHOLDER_CONTEXT "$ctx."

MUST_CHECK struct error *key_template_parse(const char *text, key_template *parts);
void key_template_free(key_template *parts);
#define AUTO_KEY_TEMPLATE __attribute__((cleanup(key_template_free)))
/* The key of an event, which may be NULL; to be freed. NULL if it takes more than that name. */
char *key_of_event(const char *template, const char *event);

MUST_CHECK struct error *map_config_check(const struct map_config *map);
MUST_CHECK struct error *map_update_check(const struct map_update *update);
