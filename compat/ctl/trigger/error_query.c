/* What a trigger has missed, and how often its actions failed. */
#include "ctl/trigger/objects.h"

struct lttng_action_path {
    size_t count;
    uint64_t indexes[];
};

struct lttng_error_query {
    enum {
        ASKS_OF_TRIGGER,
        ASKS_OF_CONDITION,
        ASKS_OF_ACTIONS,
    } target;
    struct trigger trigger;
    size_t first_action, action_count;
};

struct lttng_error_query_result {
    const char *name, *description;
    uint64_t value;
};

struct lttng_error_query_results {
    unsigned count;
    struct lttng_error_query_result only;
};

#define PATH lttng_action_path, lttng_action_path_status, LTTNG_ACTION_PATH_STATUS_
#define RESULT \
    lttng_error_query_result, lttng_error_query_result_status, LTTNG_ERROR_QUERY_RESULT_STATUS_
#define RESULTS \
    lttng_error_query_results, lttng_error_query_results_status, LTTNG_ERROR_QUERY_RESULTS_STATUS_

/* clang-format off */
GETTER(PATH, action_path_get_index_count, size_t, true, self->count)
PARAMETER_GETTER(RESULTS, error_query_results_get_count, unsigned, true, self->count)
PARAMETER_GETTER(RESULT, error_query_result_get_name, const char *, true, self->name)
PARAMETER_GETTER(RESULT, error_query_result_get_description, const char *, true, self->description)
PARAMETER_GETTER(RESULT, error_query_result_counter_get_value, uint64_t, true, self->value)
READER(lttng_error_query_result, error_query_result_get_type, enum lttng_error_query_result_type,
       true, LTTNG_ERROR_QUERY_RESULT_TYPE_COUNTER, LTTNG_ERROR_QUERY_RESULT_TYPE_UNKNOWN)
/* clang-format on */

struct lttng_action_path *lttng_action_path_create(const uint64_t *indexes, size_t count)
{
    if ((count && !indexes) || count > TRIGGER_MAX_ACTIONS)
        return NULL;

    struct lttng_action_path *path = allocate(1, sizeof *path + count * sizeof *indexes);

    for (; path->count < count; path->count++)
        path->indexes[path->count] = indexes[path->count];
    return path;
}

enum lttng_action_path_status
lttng_action_path_get_index_at_index(const struct lttng_action_path *path, size_t place,
                                     uint64_t *index)
{
    if (!path || !index || place >= path->count)
        return LTTNG_ACTION_PATH_STATUS_INVALID;
    *index = path->indexes[place];
    return LTTNG_ACTION_PATH_STATUS_OK;
}

void lttng_action_path_destroy(struct lttng_action_path *path)
{
    free(path);
}

void lttng_error_query_destroy(struct lttng_error_query *query)
{
    if (query)
        trigger_clear(&query->trigger);
    free(query);
}
DEFINE_CLEANUP(struct lttng_error_query *, lttng_error_query_destroy)

static struct lttng_error_query *new_query(const struct lttng_trigger *trigger, int target)
{
    AUTO(lttng_error_query_destroy) struct lttng_error_query *query = NEW(struct lttng_error_query);

    query->target = target;
    return status_of(trigger_model(trigger, &query->trigger)) ? NULL : TAKE(query);
}

struct lttng_error_query *lttng_error_query_trigger_create(const struct lttng_trigger *trigger)
{
    return new_query(trigger, ASKS_OF_TRIGGER);
}

struct lttng_error_query *lttng_error_query_condition_create(const struct lttng_trigger *trigger)
{
    return new_query(trigger, ASKS_OF_CONDITION);
}

/* Lists do not nest, so a path is empty, for the trigger's own action, or has one index. */
struct lttng_error_query *lttng_error_query_action_create(const struct lttng_trigger *trigger,
                                                          const struct lttng_action_path *path)
{
    AUTO(lttng_error_query_destroy)
    struct lttng_error_query *query = new_query(trigger, ASKS_OF_ACTIONS);

    if (!query || !path || path->count > (query->trigger.has_bare_action ? 0 : 1) ||
        (path->count && path->indexes[0] >= query->trigger.actions.count))
        return NULL;
    query->first_action = path->count ? path->indexes[0] : 0;
    query->action_count = path->count ? 1 : query->trigger.actions.count;
    return TAKE(query);
}

static struct lttng_error_query_results answer(const struct lttng_error_query *query,
                                               const struct trigger *trigger)
{
    uint64_t failures = 0;

    if (query->target == ASKS_OF_CONDITION && trigger->condition.kind == CONDITION_EVENT)
        return (struct lttng_error_query_results){
            1, {DROPPED_LABEL, DROPPED_DESCRIPTION, trigger->dropped}};
    if (query->target != ASKS_OF_ACTIONS)
        return (struct lttng_error_query_results){0};
    for (size_t index = query->first_action;
         index < query->first_action + query->action_count && index < trigger->actions.count;
         index++)
        failures += trigger->actions.items[index].failures;
    return (struct lttng_error_query_results){1, {FAILURES_LABEL, FAILURES_DESCRIPTION, failures}};
}

static struct error *execute(const struct lttng_error_query *query,
                             struct lttng_error_query_results **results)
{
    AUTO_REPLY struct reply reply = {0};

    TRY(ask(&(struct request){.kind = REQUEST_LIST_TRIGGERS}, &reply));
    VECTOR_FOR_EACH(trigger, &reply.triggers) {
        if (trigger_is_meant(trigger, &query->trigger)) {
            *results = NEW(struct lttng_error_query_results);
            **results = answer(query, trigger);
            return NULL;
        }
    }
    return REFUSE(REFUSED_NO_TRIGGER, "The trigger is not registered");
}

enum lttng_error_code lttng_error_query_execute(const struct lttng_error_query *query,
                                                const struct lttng_endpoint *endpoint,
                                                struct lttng_error_query_results **results)
{
    if (!query || !results)
        return code_of(BAD_ARGUMENT);
    if (endpoint != lttng_session_daemon_command_endpoint)
        return code_of(CTL_ERROR(LTTNG_ERR_INVALID_ERROR_QUERY_TARGET,
                                 "A query goes to lttng_session_daemon_command_endpoint"));
    return code_of(execute(query, results));
}

enum lttng_error_query_results_status
lttng_error_query_results_get_result(const struct lttng_error_query_results *results,
                                     const struct lttng_error_query_result **result, unsigned index)
{
    if (!results || !result || index >= results->count)
        return LTTNG_ERROR_QUERY_RESULTS_STATUS_INVALID_PARAMETER;
    *result = &results->only;
    return LTTNG_ERROR_QUERY_RESULTS_STATUS_OK;
}

void lttng_error_query_results_destroy(struct lttng_error_query_results *results)
{
    free(results);
}
