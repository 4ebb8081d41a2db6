/* Conditions. */
#include "ctl/trigger/objects.h"

struct lttng_condition {
    unsigned sharers;
    struct condition model; /* but for what is below */
    bool has_threshold;
    enum lttng_domain_type domain;
    struct lttng_event_rule *rule;
    VECTOR(struct lttng_event_expr *) captures;
};

#define CONDITION lttng_condition, lttng_condition_status, LTTNG_CONDITION_STATUS_
#define IS(name) (self->model.kind == CONDITION_##name)
#define IS_ON_USAGE condition_is_on_usage(&self->model)
#define IS_ON_ROTATION (IS(ROTATION_STARTS) || IS(ROTATION_FINISHES))

/* 0 for the kinds that LTTng lacks. */
static const enum lttng_condition_type types[] = {
    [CONDITION_EVENT] = LTTNG_CONDITION_TYPE_EVENT_RULE_MATCHES,
    [CONDITION_USAGE_HIGH] = LTTNG_CONDITION_TYPE_BUFFER_USAGE_HIGH,
    [CONDITION_USAGE_LOW] = LTTNG_CONDITION_TYPE_BUFFER_USAGE_LOW,
    [CONDITION_CONSUMED] = LTTNG_CONDITION_TYPE_SESSION_CONSUMED_SIZE,
    [CONDITION_ROTATION_STARTS] = LTTNG_CONDITION_TYPE_SESSION_ROTATION_ONGOING,
    [CONDITION_ROTATION_FINISHES] = LTTNG_CONDITION_TYPE_SESSION_ROTATION_COMPLETED,
};

static struct lttng_condition *new_condition(enum condition_kind kind)
{
    struct lttng_condition *condition = NEW(struct lttng_condition);

    condition->model.kind = kind;
    return condition;
}

struct lttng_condition *lttng_condition_event_rule_matches_create(struct lttng_event_rule *rule)
{
    struct lttng_condition *condition = rule ? new_condition(CONDITION_EVENT) : NULL;

    if (condition)
        condition->rule = event_rule_share(rule);
    return condition;
}

struct lttng_condition *condition_share(struct lttng_condition *condition)
{
    return SHARE(condition);
}

void lttng_condition_destroy(struct lttng_condition *condition)
{
    if (!IS_LAST_HOLDER(condition))
        return;
    free(condition->model.session);
    free(condition->model.channel);
    lttng_event_rule_destroy(condition->rule);
    VECTOR_FOR_EACH(capture, &condition->captures)
        lttng_event_expr_destroy(*capture);
    VECTOR_FREE(&condition->captures);
    free(condition);
}

static void set_bytes(struct lttng_condition *condition, uint64_t bytes)
{
    condition->has_threshold = true;
    condition->model.threshold = bytes;
    condition->model.threshold_fraction = 0;
    condition->model.is_percentage = false;
}

static void set_ratio(struct lttng_condition *condition, double ratio)
{
    condition->has_threshold = true;
    condition_set_ratio(&condition->model, ratio);
}

#define MAKER(name, kind)                                         \
    struct lttng_condition *lttng_condition_##name##_create(void) \
    {                                                             \
        return new_condition(kind);                               \
    }
#define THRESHOLD(stem, applies)                                                       \
    SETTER(CONDITION, stem##_set_threshold, uint64_t, applies, set_bytes(self, value)) \
    OPTIONAL_GETTER(CONDITION, stem##_get_threshold, uint64_t, applies,                \
                    self->has_threshold && !self->model.is_percentage, self->model.threshold)

/* clang-format off */
READER(lttng_condition, condition_get_type, enum lttng_condition_type, true,
       types[self->model.kind], LTTNG_CONDITION_TYPE_UNKNOWN)

MAKER(buffer_usage_high, CONDITION_USAGE_HIGH)
MAKER(buffer_usage_low, CONDITION_USAGE_LOW)
TEXT_ACCESSORS(CONDITION, condition_buffer_usage, session_name, IS_ON_USAGE, self->model.session)
TEXT_ACCESSORS(CONDITION, condition_buffer_usage, channel_name, IS_ON_USAGE, self->model.channel)
THRESHOLD(condition_buffer_usage, IS_ON_USAGE)
SETTER(CONDITION, condition_buffer_usage_set_threshold_ratio, double,
       IS_ON_USAGE && value >= 0 && value <= 1, set_ratio(self, value))
OPTIONAL_GETTER(CONDITION, condition_buffer_usage_get_threshold_ratio, double, IS_ON_USAGE,
                self->model.is_percentage, condition_ratio(&self->model))
SETTER(CONDITION, condition_buffer_usage_set_domain_type, enum lttng_domain_type,
       IS_ON_USAGE && value != LTTNG_DOMAIN_NONE, self->domain = value)
OPTIONAL_GETTER(CONDITION, condition_buffer_usage_get_domain_type, enum lttng_domain_type,
                IS_ON_USAGE, self->domain != LTTNG_DOMAIN_NONE, self->domain)

MAKER(session_consumed_size, CONDITION_CONSUMED)
TEXT_ACCESSORS(CONDITION, condition_session_consumed_size, session_name, IS(CONSUMED),
               self->model.session)
THRESHOLD(condition_session_consumed_size, IS(CONSUMED))

MAKER(session_rotation_ongoing, CONDITION_ROTATION_STARTS)
MAKER(session_rotation_completed, CONDITION_ROTATION_FINISHES)
TEXT_ACCESSORS(CONDITION, condition_session_rotation, session_name, IS_ON_ROTATION,
               self->model.session)

GETTER(CONDITION, condition_event_rule_matches_get_rule, const struct lttng_event_rule *,
       IS(EVENT), self->rule)
GETTER(CONDITION, condition_event_rule_matches_get_capture_descriptor_count, unsigned, IS(EVENT),
       self->captures.count)
/* clang-format on */

enum lttng_condition_status
lttng_condition_event_rule_matches_append_capture_descriptor(struct lttng_condition *condition,
                                                             struct lttng_event_expr *expression)
{
    if (!condition || !condition->rule || !expression)
        return LTTNG_CONDITION_STATUS_INVALID;

    const enum lttng_event_rule_type type = lttng_event_rule_get_type(condition->rule);
    if (type == LTTNG_EVENT_RULE_TYPE_KERNEL_KPROBE || type == LTTNG_EVENT_RULE_TYPE_KERNEL_UPROBE)
        return LTTNG_CONDITION_STATUS_UNSUPPORTED;
    *VECTOR_ADD(&condition->captures) = expression;
    return LTTNG_CONDITION_STATUS_OK;
}

const struct lttng_event_expr *lttng_condition_event_rule_matches_get_capture_descriptor_at_index(
    const struct lttng_condition *condition, unsigned index)
{
    return condition && index < condition->captures.count ? condition->captures.items[index] : NULL;
}

struct error *condition_model(const struct lttng_condition *condition, struct condition *model)
{
    if (!condition)
        return BAD_ARGUMENT;
    *model = condition->model;
    model->session = copy_string(model->session);
    model->channel = copy_string(model->channel);
    VECTOR_FOR_EACH(capture, &condition->captures)
        *VECTOR_ADD(&model->captures) = expression_text(*capture);
    if (condition->rule)
        return event_rule_model(condition->rule, model);
    if (!model->session)
        return REFUSE(REFUSED_INVALID, "The condition names no session");
    if (condition_is_sampled(model) && !condition->has_threshold)
        return REFUSE(REFUSED_INVALID, "The condition has no threshold");
    if (!condition_is_on_usage(model))
        return NULL;
    if (!model->channel || !condition->domain)
        return REFUSE(REFUSED_INVALID, "The condition lacks its channel or its domain");
    return domain_of(condition->domain, &model->domain);
}

struct lttng_condition *condition_wrap(const struct condition *model)
{
    struct lttng_event_rule *rule = model->kind == CONDITION_EVENT ? event_rule_wrap(model) : NULL;

    if (!rule && !condition_is_on_session(model))
        return NULL;

    struct lttng_condition *condition = new_condition(model->kind);

    condition->rule = rule;
    condition->domain = domain_table[model->domain].ctl_type;
    condition->model.session = copy_string(model->session);
    condition->model.channel = copy_string(model->channel);
    if (model->is_percentage)
        set_ratio(condition, condition_ratio(model));
    else
        set_bytes(condition, model->threshold);
    VECTOR_FOR_EACH(text, &model->captures)
        *VECTOR_ADD(&condition->captures) = expression_wrap(*text);
    return condition;
}
