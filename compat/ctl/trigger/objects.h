/*
 * The parts of a trigger as LTTng's interface has them. Each wraps the engine's own structure, and
 * adds only what a getter must point to. A `_model` function fills a zeroed structure, which then
 * needs clearing, and a `_wrap` function copies one into a new object.
 */
#pragma once

#include "ctl/accessors.h"

struct lttng_trigger {
    char *name; /* NULL until it is registered, and for ever if it is anonymous */
    bool has_owner;
    uid_t owner;
    struct lttng_condition *condition;
    struct lttng_action *action;
};

MUST_CHECK struct error *event_rule_model(const struct lttng_event_rule *rule,
                                          struct condition *model);
struct lttng_event_rule *event_rule_wrap(const struct condition *model);
struct lttng_event_rule *event_rule_share(struct lttng_event_rule *rule);

/* As `--capture` takes it, to be freed. */
char *expression_text(const struct lttng_event_expr *expression);
struct lttng_event_expr *expression_wrap(const char *text);

MUST_CHECK struct error *condition_model(const struct lttng_condition *condition,
                                         struct condition *model);
/* NULL for a kind that LTTng lacks. */
struct lttng_condition *condition_wrap(const struct condition *model);
struct lttng_condition *condition_share(struct lttng_condition *condition);

/* These take all the actions of a trigger. */
MUST_CHECK struct error *actions_model(const struct lttng_action *action, struct trigger *model);
struct lttng_action *actions_wrap(const struct trigger *model);
struct lttng_action *action_share(struct lttng_action *action);

MUST_CHECK struct error *trigger_model(const struct lttng_trigger *trigger, struct trigger *model);
/* NULL if its condition is of a kind that LTTng lacks. */
struct lttng_trigger *trigger_wrap(const struct trigger *model);

struct lttng_evaluation *evaluation_wrap(enum lttng_condition_type type,
                                         const struct firing *firing);
/* An array of the captures. */
struct lttng_event_field_value *field_values_wrap(const value_vector *captures);
void field_values_free(struct lttng_event_field_value *values);
