/* The facts of a firing. */
#include "ctl/completion.h"
#include "ctl/trigger/objects.h"

struct lttng_evaluation {
    enum lttng_condition_type type;
    uint64_t used, capacity, consumed, rotation;
    struct lttng_trace_archive_location chunk;
    struct lttng_event_field_value *captures; /* NULL if the condition has none */
};

#define EVALUATION lttng_evaluation, lttng_evaluation_status, LTTNG_EVALUATION_STATUS_
#define IS(name) (self->type == LTTNG_CONDITION_TYPE_##name)
#define IS_ON_USAGE (IS(BUFFER_USAGE_HIGH) || IS(BUFFER_USAGE_LOW))

/* clang-format off */
READER(lttng_evaluation, evaluation_get_type, enum lttng_condition_type, true, self->type,
       LTTNG_CONDITION_TYPE_UNKNOWN)
GETTER(EVALUATION, evaluation_buffer_usage_get_usage, uint64_t, IS_ON_USAGE, self->used)
GETTER(EVALUATION, evaluation_buffer_usage_get_usage_ratio, double, IS_ON_USAGE,
       (double)self->used / (double)self->capacity)
GETTER(EVALUATION, evaluation_session_consumed_size_get_consumed_size, uint64_t,
       IS(SESSION_CONSUMED_SIZE), self->consumed)
GETTER(EVALUATION, evaluation_session_rotation_get_id, uint64_t,
       IS(SESSION_ROTATION_ONGOING) || IS(SESSION_ROTATION_COMPLETED), self->rotation)
GETTER(EVALUATION, evaluation_session_rotation_completed_get_location,
       const struct lttng_trace_archive_location *, IS(SESSION_ROTATION_COMPLETED),
       self->chunk.path ? &self->chunk : NULL)
GETTER_(lttng_evaluation, lttng_evaluation_event_rule_matches_status,
        LTTNG_EVALUATION_EVENT_RULE_MATCHES_STATUS_,
        evaluation_event_rule_matches_get_captured_values, const struct lttng_event_field_value *,
        IS(EVENT_RULE_MATCHES), self->captures, self->captures, INVALID, NONE)
/* clang-format on */

/* The first of that name, since actions add theirs at the end. */
static const char *fact(const struct firing *firing, const char *name)
{
    VECTOR_FOR_EACH(value, &firing->facts)
        if (value->name && strcmp(value->name, name) == 0)
            return value->text;
    return NULL;
}

static uint64_t number(const struct firing *firing, const char *name)
{
    return strtoull(fact(firing, name) ?: "0", NULL, 10);
}

struct lttng_evaluation *evaluation_wrap(enum lttng_condition_type type,
                                         const struct firing *firing)
{
    struct lttng_evaluation *evaluation = NEW(struct lttng_evaluation);

    evaluation->type = type;
    evaluation->used = number(firing, "used_bytes");
    evaluation->capacity = number(firing, "capacity_bytes");
    evaluation->consumed = number(firing, "consumed_bytes");
    evaluation->rotation = number(firing, "rotation");
    archive_location_set(&evaluation->chunk, fact(firing, "archive"));
    if (firing->captures.count)
        evaluation->captures = field_values_wrap(&firing->captures);
    return evaluation;
}

void lttng_evaluation_destroy(struct lttng_evaluation *evaluation)
{
    if (!evaluation)
        return;
    archive_location_clear(&evaluation->chunk);
    field_values_free(evaluation->captures);
    free(evaluation);
}
