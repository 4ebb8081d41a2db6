/* What a trigger is, and what it tells, as plain data that the control socket can carry. */
#pragma once

#include "config/config_shape.h"
#include "session/engine/snapshot_cause.h"

enum condition_kind {
    CONDITION_EVENT,
    CONDITION_SLOW_SPAN,
    CONDITION_KILLED,
    CONDITION_USAGE_HIGH,
    CONDITION_USAGE_LOW,
    CONDITION_CONSUMED,
    CONDITION_ROTATION_STARTS,
    CONDITION_ROTATION_FINISHES,
};

enum syscall_site {
    SITE_BOTH,
    SITE_ENTRY,
    SITE_EXIT,
};

struct condition {
    enum condition_kind kind;
    struct rule_config rule; /* its name is a pattern of events, of spans or of programs */
    enum syscall_site syscall_site;
    string_vector captures;
    uint64_t limit_ns; /* of a span */
    bool while_open;   /* a span counts as it passes the limit, not as it ends */
    uint64_t signals;  /* signal_bit() of each that counts; 0 for all */

    char *session, *channel;
    enum domain domain; /* of that channel, or of the rule's events */
    uint64_t threshold;
    bool is_percentage;          /* otherwise the threshold is in bytes */
    uint32_t threshold_fraction; /* added to a percentage, in billionths of the whole */
};

enum action_kind {
    ACTION_NOTIFY,
    ACTION_START,
    ACTION_STOP,
    ACTION_ROTATE,
    ACTION_SNAPSHOT,
    ACTION_UPDATE_MAP,
};

struct action {
    enum action_kind kind;
    char *session;
    struct snapshot_output output; /* what it leaves out comes from the session's */
    char *map;
    enum domain map_domain;
    struct map_update update;
    /* It runs at every `period`th firing, or only at the first of those. */
    uint64_t period;
    bool only_once;

    uint64_t failures;
    char *last_failure;
};

struct trigger {
    char *name;
    uint32_t owner_uid;
    struct condition condition;
    VECTOR(struct action) actions;
    /* What liblttng-ctl must give back: it hides the name, and the one action is in no list. */
    bool is_anonymous, has_bare_action;

    uint64_t firings;
    uint64_t dropped; /* events or deaths that could not be judged */
    string_vector problems;
};
typedef VECTOR(struct trigger) trigger_vector;

enum value_kind {
    VALUE_UNAVAILABLE,
    VALUE_LITERAL, /* a number, a truth value or a list of them, as JSON writes it */
    VALUE_TEXT,
};

enum number_kind {
    NUMBER_INTEGER,
    NUMBER_ENUMERATED,
    NUMBER_SINGLE,
    NUMBER_DOUBLE,
};

struct named_value {
    char *name;
    enum value_kind kind;
    char *text;
    enum number_kind numbers; /* of a captured literal */
};
typedef VECTOR(struct named_value) value_vector;

struct firing {
    char *trigger;
    enum condition_kind condition;
    uint64_t number;    /* among the trigger's firings, from 1 */
    uint64_t time;      /* nanoseconds since 1970 */
    value_vector facts; /* the first names the subject: an event, a span, a program or a channel */
    value_vector captures;

    /* Only for whoever performs its actions. */
    uint64_t serial; /* among the firings of all triggers, from 1 */
    bool awaits_action;
    struct snapshot_cause cause;
};

#define TRIGGER_MAX_COUNT 512
#define TRIGGER_MAX_ACTIONS 64
#define TRIGGER_MAX_CAPTURES 256

/* The counts of a trigger's errors. Scripts know the labels from LTTng. */
#define DROPPED_LABEL "discarded tracer messages"
#define DROPPED_DESCRIPTION "Events or deaths that could not be judged"
#define FAILURES_LABEL "total execution failures"
#define FAILURES_DESCRIPTION "Times that the action failed"

/* These end with NULL, and are spelt as `add-trigger` takes them. */
extern const char *const condition_names[];
extern const char *const action_names[];
extern const char *const syscall_site_names[];

extern const struct shape trigger_shape, firing_shape;

void trigger_clear(struct trigger *trigger);
#define AUTO_TRIGGER __attribute__((cleanup(trigger_clear)))
void trigger_vector_free(trigger_vector *triggers);
#define AUTO_TRIGGERS __attribute__((cleanup(trigger_vector_free)))
struct trigger trigger_copy(const struct trigger *trigger);
/* Everything but its rule, which is checked as a session's is. Sets an `enum refusal`. */
MUST_CHECK struct error *trigger_check(const struct trigger *trigger);

static inline bool condition_is_on_kernel_events(const struct condition *condition)
{
    return condition->kind == CONDITION_EVENT && condition->domain == DOMAIN_KERNEL;
}

static inline bool condition_is_on_usage(const struct condition *condition)
{
    return condition->kind == CONDITION_USAGE_HIGH || condition->kind == CONDITION_USAGE_LOW;
}

static inline bool condition_is_sampled(const struct condition *condition)
{
    return condition_is_on_usage(condition) || condition->kind == CONDITION_CONSUMED;
}

/* The others have a rule. */
static inline bool condition_is_on_session(const struct condition *condition)
{
    return condition_is_sampled(condition) || condition->kind == CONDITION_ROTATION_STARTS ||
           condition->kind == CONDITION_ROTATION_FINISHES;
}

/* A threshold that is a percentage, from 0 to 1. */
double condition_ratio(const struct condition *condition);
void condition_set_ratio(struct condition *condition, double ratio);
/* A text that is the same for conditions that are the same, to be freed. */
char *condition_key(const struct condition *condition);
/* Whether a request means that trigger: by its name or, if it is anonymous, by its definition. */
bool trigger_is_meant(const struct trigger *trigger, const struct trigger *asked);

static inline uint64_t signal_bit(int number)
{
    return number >= 1 && number <= 64 ? UINT64_C(1) << (number - 1) : 0;
}

/* The signals that end a program against its will and its user's. */
uint64_t crash_signals(void);
/* Such as "SIGSEGV", to be freed. */
char *signal_name(int number);
/* Adds those of a list of names, numbers and the word "crash". */
MUST_CHECK struct error *signals_parse(const char *list, uint64_t *signals);

/* These take over the text. */
void values_add(value_vector *values, const char *name, enum value_kind kind, char *text);
void values_add_number(value_vector *values, const char *name, uint64_t number);

/* One line for people, without the time and the trigger's name. To be freed. */
char *firing_describe(const struct firing *firing);
