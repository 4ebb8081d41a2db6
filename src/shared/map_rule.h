/* What an event that a rule matches does to a map, as it is published among the rules. */
#pragma once

#include "shared/context/runtime.h"
#include "shared/rules.h"

/* In place of a field, the length of a span. */
#define MAP_DURATION "duration"

enum key_part_kind {
    KEY_TEXT,
    KEY_EVENT_NAME,
    KEY_PROVIDER_NAME,
    KEY_FIELD,
    KEY_CONTEXT,
};

struct key_part {
    uint32_t kind;
    uint32_t text; /* the offset of the text itself, or of the field's name */
    struct context_spec context;
};

struct map_rule {
    uint32_t operation;    /* enum map_operation */
    uint32_t field;        /* the offset of the name of the one that is added up, or 0 */
    struct rules_list key; /* struct key_part */
};
