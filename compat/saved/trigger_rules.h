/* The types of rule that a trigger's condition may have, under each of LTTng's names for them. */
#pragma once

#include "session/trigger/definition.h"

struct trigger_rule_type {
    enum domain domain;
    enum rule_kind kind;
    const char *name, *short_name; /* after `add-trigger --type` */
    const char *element;           /* in XML */
    const char *title;             /* in `list-triggers` */
};

/* It ends with a row that has no name. */
extern const struct trigger_rule_type trigger_rule_types[];

const struct trigger_rule_type *trigger_rule_type_of(const struct condition *condition);
