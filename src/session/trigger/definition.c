#include "session/trigger/definition.h"

#include "base/buffer.h"
#include "base/list.h"
#include "base/units.h"
#include "config/refusal.h"
#include "session/trigger/capture.h"

#include <inttypes.h>
#include <signal.h>

#define INVALID(...) REFUSE(REFUSED_INVALID, __VA_ARGS__)
#define BILLION 1e9
#define BILLIONTHS_IN_A_PERCENT 10000000

const char *const condition_names[] = {
    "event-rule-matches",
    "span-exceeds",
    "program-killed",
    "buffer-usage-high",
    "buffer-usage-low",
    "session-consumed-size-ge",
    "session-rotation-starts",
    "session-rotation-finishes",
    NULL,
};
const char *const action_names[] = {
    "notify",           "start-session",  "stop-session", "rotate-session",
    "snapshot-session", "incr-map-value", NULL,
};
const char *const syscall_site_names[] = {"entry+exit", "entry", "exit", NULL};
static const char *const value_kind_names[] = {"unavailable", "literal", "text", NULL};
static const char *const number_kind_names[] = {"integer", "enumerated", "single", "double", NULL};

/* clang-format off */
static const struct shape condition_shape = STRUCT_SHAPE(struct condition,
    MEMBER(struct condition, kind, ENUM_OF(condition_names)),
    MEMBER(struct condition, rule, &rule_config_shape),
    MEMBER(struct condition, syscall_site, ENUM_OF(syscall_site_names)),
    MEMBER(struct condition, captures, &strings_shape),
    MEMBER(struct condition, limit_ns, &uint64_shape),
    MEMBER(struct condition, while_open, &bool_shape),
    MEMBER(struct condition, signals, &uint64_shape),
    MEMBER(struct condition, session, &string_shape),
    MEMBER(struct condition, channel, &string_shape),
    MEMBER(struct condition, domain, ENUM_OF(domain_names)),
    MEMBER(struct condition, threshold, &uint64_shape),
    MEMBER(struct condition, threshold_fraction, &uint32_shape),
    MEMBER(struct condition, is_percentage, &bool_shape));

static const struct shape action_shape = STRUCT_SHAPE(struct action,
    MEMBER(struct action, kind, ENUM_OF(action_names)),
    MEMBER(struct action, session, &string_shape),
    MEMBER(struct action, output, &snapshot_output_shape),
    MEMBER(struct action, map, &string_shape),
    MEMBER(struct action, map_domain, ENUM_OF(domain_names)),
    MEMBER(struct action, update, &map_update_shape),
    MEMBER(struct action, period, &uint64_shape),
    MEMBER(struct action, only_once, &bool_shape),
    MEMBER(struct action, failures, &uint64_shape),
    MEMBER(struct action, last_failure, &string_shape));

const struct shape trigger_shape = STRUCT_SHAPE(struct trigger,
    MEMBER(struct trigger, name, &string_shape),
    MEMBER(struct trigger, owner_uid, &uint32_shape),
    MEMBER(struct trigger, condition, &condition_shape),
    MEMBER(struct trigger, actions, VECTOR_OF(&action_shape)),
    MEMBER(struct trigger, is_anonymous, &bool_shape),
    MEMBER(struct trigger, has_bare_action, &bool_shape),
    MEMBER(struct trigger, firings, &uint64_shape),
    MEMBER(struct trigger, dropped, &uint64_shape),
    MEMBER(struct trigger, problems, &strings_shape));

static const struct shape value_shape = STRUCT_SHAPE(struct named_value,
    MEMBER(struct named_value, name, &string_shape),
    MEMBER(struct named_value, kind, ENUM_OF(value_kind_names)),
    MEMBER(struct named_value, numbers, ENUM_OF(number_kind_names)),
    MEMBER(struct named_value, text, &string_shape));

const struct shape firing_shape = STRUCT_SHAPE(struct firing,
    MEMBER(struct firing, trigger, &string_shape),
    MEMBER(struct firing, condition, ENUM_OF(condition_names)),
    MEMBER(struct firing, number, &uint64_shape),
    MEMBER(struct firing, time, &uint64_shape),
    MEMBER(struct firing, facts, VECTOR_OF(&value_shape)),
    MEMBER(struct firing, captures, VECTOR_OF(&value_shape)));
/* clang-format on */

void trigger_clear(struct trigger *trigger)
{
    shape_clear(&trigger_shape, trigger);
}

void trigger_vector_free(trigger_vector *triggers)
{
    VECTOR_FOR_EACH(trigger, triggers)
        trigger_clear(trigger);
    VECTOR_FREE(triggers);
}

struct trigger trigger_copy(const struct trigger *trigger)
{
    AUTO_JSON struct json_object *json = shape_to_json(&trigger_shape, trigger);
    struct trigger copy = {0};

    error_free(shape_from_json(&trigger_shape, json, &copy));
    return copy;
}

double condition_ratio(const struct condition *condition)
{
    return ((double)condition->threshold * BILLIONTHS_IN_A_PERCENT +
            condition->threshold_fraction) /
           BILLION;
}

void condition_set_ratio(struct condition *condition, double ratio)
{
    const uint64_t billionths = (uint64_t)(ratio * 2 * BILLION + 1) / 2;

    condition->is_percentage = true;
    condition->threshold = billionths / BILLIONTHS_IN_A_PERCENT;
    condition->threshold_fraction = billionths % BILLIONTHS_IN_A_PERCENT;
}

char *condition_key(const struct condition *condition)
{
    struct condition essence = *condition;

    if (condition_is_on_session(condition))
        essence.rule = (struct rule_config){0};

    AUTO_JSON struct json_object *json = shape_to_json(&condition_shape, &essence);

    return copy_string(json_object_to_json_string_ext(json, JSON_C_TO_STRING_PLAIN));
}

static struct json_object *action_essence(struct action action)
{
    action.failures = 0;
    action.last_failure = NULL;
    return shape_to_json(&action_shape, &action);
}

bool trigger_is_meant(const struct trigger *trigger, const struct trigger *asked)
{
    if (trigger->owner_uid != asked->owner_uid)
        return false;
    if (!asked->is_anonymous)
        return asked->name && strcmp(trigger->name, asked->name) == 0;
    if (!trigger->is_anonymous || trigger->has_bare_action != asked->has_bare_action ||
        trigger->actions.count != asked->actions.count)
        return false;
    for (size_t index = 0; index < asked->actions.count; index++) {
        AUTO_JSON struct json_object *one = action_essence(trigger->actions.items[index]);
        AUTO_JSON struct json_object *other = action_essence(asked->actions.items[index]);

        if (!json_object_equal(one, other))
            return false;
    }

    AUTO_FREE char *key = condition_key(&trigger->condition);
    AUTO_FREE char *asked_key = condition_key(&asked->condition);

    return strcmp(key, asked_key) == 0;
}

static struct error *check_name(const char *name, const char *what)
{
    if (name && *name && strlen(name) <= CONFIG_MAX_NAME)
        return NULL;
    return REFUSE(REFUSED_NAME, "%s must have 1 to %d bytes", what, CONFIG_MAX_NAME);
}

static struct error *check_condition(const struct condition *condition)
{
    if (condition->captures.count > TRIGGER_MAX_CAPTURES)
        return REFUSE(REFUSED_LIMIT, "The limit is %d captures", TRIGGER_MAX_CAPTURES);
    VECTOR_FOR_EACH(text, &condition->captures) {
        AUTO_CAPTURE struct capture capture = {0};

        TRY(check_name(*text, "A capture"));
        TRY(capture_parse(*text, &capture));
    }
    if (condition->domain >= SESSION_DOMAIN_COUNT ||
        (condition->domain != DOMAIN_USER && !condition_is_on_usage(condition) &&
         condition->kind != CONDITION_EVENT))
        return INVALID("%s does not take the domain %s", condition_names[condition->kind],
                       domain_names[condition->domain]);
    if (condition->rule.kind == RULE_FUNCTION)
        return INVALID("A trigger takes a probe of a function's entry alone");
    if (!condition_is_on_session(condition))
        return check_name(condition->rule.name, "The pattern of a condition");
    TRY(check_name(condition->session, "The name of a condition's session"));
    if (condition_is_on_usage(condition))
        TRY(check_name(condition->channel, "The name of a condition's channel"));
    if (condition->is_percentage && condition_ratio(condition) > 1)
        return INVALID("A threshold cannot be above 100%%");
    return NULL;
}

static struct error *check_action(const struct action *action)
{
    struct snapshot_output output = action->output;

    if (!action->period)
        return INVALID("The count of a rate policy must be above 0");
    if (action->kind != ACTION_NOTIFY)
        TRY(check_name(action->session, "The name of an action's session"));
    output.name = output.name ?: "snapshot";
    output.destination = output.destination ?: "/";
    return snapshot_output_check(&output);
}

struct error *trigger_check(const struct trigger *trigger)
{
    TRY(check_name(trigger->name, "A trigger's name"));
    TRY(check_condition(&trigger->condition));
    if (!trigger->actions.count)
        return INVALID("Need at least one --action");
    if (trigger->actions.count > TRIGGER_MAX_ACTIONS)
        return REFUSE(REFUSED_LIMIT, "The limit is %d actions", TRIGGER_MAX_ACTIONS);
    VECTOR_FOR_EACH(action, &trigger->actions)
        TRY(check_action(action));
    return NULL;
}

uint64_t crash_signals(void)
{
    /* SIGKILL is how a lack of memory ends a program. */
    static const int numbers[] = {SIGILL,  SIGTRAP, SIGABRT, SIGBUS,  SIGFPE,
                                  SIGKILL, SIGSEGV, SIGXCPU, SIGXFSZ, SIGSYS};
    uint64_t signals = 0;

    for (size_t index = 0; index < COUNT_OF(numbers); index++)
        signals |= signal_bit(numbers[index]);
    return signals;
}

char *signal_name(int number)
{
    const char *name = sigabbrev_np(number);

    return name ? format_string("SIG%s", name) : format_string("%d", number);
}

static uint64_t parse_signal(const char *text)
{
    const char *bare = text + (strncasecmp(text, "SIG", 3) == 0 ? 3 : 0);
    uint64_t number;

    if (strcasecmp(text, "crash") == 0)
        return crash_signals();
    if (parse_count(text, &number))
        return number < NSIG ? signal_bit((int)number) : 0;
    for (int known = 1; known < NSIG; known++) {
        if (sigabbrev_np(known) && strcasecmp(sigabbrev_np(known), bare) == 0)
            return signal_bit(known);
    }
    return 0;
}

struct error *signals_parse(const char *list, uint64_t *signals)
{
    AUTO_STRINGS string_vector names = {0};

    list_split(list, ",", &names);
    if (!names.count)
        return error_new("Missing name after --signal");
    VECTOR_FOR_EACH(name, &names) {
        if (!parse_signal(*name))
            return error_remedy(error_new("There is no signal \"%s\"", *name),
                                "Give a name such as SEGV, a number, or \"crash\".");
        *signals |= parse_signal(*name);
    }
    return NULL;
}

void values_add(value_vector *values, const char *name, enum value_kind kind, char *text)
{
    struct named_value *value = VECTOR_ADD(values);

    value->name = copy_string(name);
    value->kind = kind;
    value->text = text;
}

void values_add_number(value_vector *values, const char *name, uint64_t number)
{
    values_add(values, name, VALUE_LITERAL, format_string("%" PRIu64, number));
}

static void append_values(struct buffer *out, const struct named_value *values, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        const bool is_text = values[index].kind == VALUE_TEXT;

        buffer_printf(out, "%s%s = %s", index ? ", " : " { ", values[index].name,
                      is_text ? "\"" : "");
        for (const char *at = values[index].text ?: "(unavailable)"; *at; at++) {
            if (is_text && (*at == '"' || *at == '\\'))
                buffer_append_string(out, "\\");
            buffer_append(out, at, 1);
        }
        buffer_printf(out, "%s%s", is_text ? "\"" : "", index + 1 == count ? " }" : "");
    }
}

char *firing_describe(const struct firing *firing)
{
    struct buffer out = {0};

    if (!firing->facts.count)
        return copy_string("");
    buffer_printf(&out, "%s %s:", firing->facts.items->name, firing->facts.items->text);
    append_values(&out, firing->facts.items + 1, firing->facts.count - 1);
    append_values(&out, firing->captures.items, firing->captures.count);
    return buffer_take(&out);
}
