/* Triggers. One holds on to its condition and its action, which the caller may then destroy. */
#ifndef LTTNG_TRIGGER_TRIGGER_H
#define LTTNG_TRIGGER_TRIGGER_H

#include <lttng/action/action.h>
#include <lttng/condition/condition.h>

#ifdef __cplusplus
extern "C" {
#endif

struct lttng_trigger;
struct lttng_triggers;

enum lttng_register_trigger_status {
    LTTNG_REGISTER_TRIGGER_STATUS_OK = 0,
    LTTNG_REGISTER_TRIGGER_STATUS_INVALID = -1
};

enum lttng_trigger_status {
    LTTNG_TRIGGER_STATUS_OK = 0,
    LTTNG_TRIGGER_STATUS_ERROR = -1,
    LTTNG_TRIGGER_STATUS_UNKNOWN = -2,
    LTTNG_TRIGGER_STATUS_UNSUPPORTED = -5,
    LTTNG_TRIGGER_STATUS_INVALID = -3,
    LTTNG_TRIGGER_STATUS_UNSET = -4,
    LTTNG_TRIGGER_STATUS_PERMISSION_DENIED = -6
};

/* Leaves out those whose condition only Sillage has. */
enum lttng_error_code lttng_list_triggers(struct lttng_triggers **triggers);

/* Without a name. The same trigger cannot be registered so twice. */
int lttng_register_trigger(struct lttng_trigger *trigger);

enum lttng_error_code lttng_register_trigger_with_automatic_name(struct lttng_trigger *trigger);

enum lttng_error_code lttng_register_trigger_with_name(struct lttng_trigger *trigger,
                                                       const char *name);

struct lttng_trigger *lttng_trigger_create(struct lttng_condition *condition,
                                           struct lttng_action *action);
enum lttng_trigger_status lttng_trigger_get_name(const struct lttng_trigger *self,
                                                 const char **result);
enum lttng_trigger_status lttng_trigger_get_owner_uid(const struct lttng_trigger *self,
                                                      uid_t *result);
const struct lttng_condition *lttng_trigger_get_const_condition(const struct lttng_trigger *self);
const struct lttng_action *lttng_trigger_get_const_action(const struct lttng_trigger *self);
struct lttng_condition *lttng_trigger_get_condition(struct lttng_trigger *trigger);
struct lttng_action *lttng_trigger_get_action(struct lttng_trigger *trigger);
enum lttng_trigger_status lttng_trigger_set_owner_uid(struct lttng_trigger *trigger, uid_t uid);
void lttng_trigger_destroy(struct lttng_trigger *trigger);

enum lttng_trigger_status lttng_triggers_get_count(const struct lttng_triggers *self,
                                                   unsigned *result);
const struct lttng_trigger *lttng_triggers_get_at_index(const struct lttng_triggers *triggers,
                                                        unsigned index);
void lttng_triggers_destroy(struct lttng_triggers *triggers);

int lttng_unregister_trigger(const struct lttng_trigger *trigger);

#ifdef __cplusplus
}
#endif

#endif
