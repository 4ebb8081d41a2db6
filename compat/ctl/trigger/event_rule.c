/* Event rules, and their rules on log levels. */
#include "ctl/probe.h"
#include "ctl/trigger/objects.h"

struct lttng_log_level_rule {
    enum level_match match;
    int level;
};

struct lttng_event_rule {
    unsigned sharers;
    enum lttng_event_rule_type type;
    struct rule_config config; /* but for its level and location, which are below */
    struct lttng_log_level_rule level;
    struct lttng_kernel_probe_location kernel_probe;
    struct lttng_userspace_probe_location *userspace_probe;
    enum syscall_site site;
};

#define LEVEL_RULE lttng_log_level_rule, lttng_log_level_rule_status, LTTNG_LOG_LEVEL_RULE_STATUS_
#define RULE lttng_event_rule, lttng_event_rule_status, LTTNG_EVENT_RULE_STATUS_
#define TYPE(name) LTTNG_EVENT_RULE_TYPE_##name
#define IS(name) (self->type == TYPE(name))

static const struct {
    enum lttng_domain_type domain;
    enum rule_kind kind;
} rule_types[] = {
    [TYPE(KERNEL_SYSCALL)] = {LTTNG_DOMAIN_KERNEL, RULE_SYSCALL},
    [TYPE(KERNEL_KPROBE)] = {LTTNG_DOMAIN_KERNEL, RULE_PROBE},
    [TYPE(KERNEL_TRACEPOINT)] = {LTTNG_DOMAIN_KERNEL, RULE_TRACEPOINT},
    [TYPE(KERNEL_UPROBE)] = {LTTNG_DOMAIN_KERNEL, RULE_USERSPACE_PROBE},
    [TYPE(USER_TRACEPOINT)] = {LTTNG_DOMAIN_UST, RULE_TRACEPOINT},
    [TYPE(JUL_LOGGING)] = {LTTNG_DOMAIN_UST, RULE_JUL},
    [TYPE(LOG4J_LOGGING)] = {LTTNG_DOMAIN_UST, RULE_LOG4J},
    [TYPE(PYTHON_LOGGING)] = {LTTNG_DOMAIN_UST, RULE_PYTHON},
    [TYPE(LOG4J2_LOGGING)] = {LTTNG_DOMAIN_UST, RULE_LOG4J2},
};

static const enum lttng_event_rule_kernel_syscall_emission_site sites[] = {
    [SITE_BOTH] = LTTNG_EVENT_RULE_KERNEL_SYSCALL_EMISSION_SITE_ENTRY_EXIT,
    [SITE_ENTRY] = LTTNG_EVENT_RULE_KERNEL_SYSCALL_EMISSION_SITE_ENTRY,
    [SITE_EXIT] = LTTNG_EVENT_RULE_KERNEL_SYSCALL_EMISSION_SITE_EXIT,
};

#define LEVEL_RULE_KIND(name, kind)                                              \
    struct lttng_log_level_rule *lttng_log_level_rule_##name##_create(int level) \
    {                                                                            \
        return copy_bytes(&(struct lttng_log_level_rule){kind, level},           \
                          sizeof(struct lttng_log_level_rule));                  \
    }                                                                            \
    GETTER_LEVEL(log_level_rule_##name##_get_level, self->match == (kind))
#define GETTER_LEVEL(name, applies) GETTER(LEVEL_RULE, name, int, applies, self->level)

LEVEL_RULE_KIND(exactly, LEVEL_EXACTLY)
LEVEL_RULE_KIND(at_least_as_severe_as, LEVEL_AT_LEAST)
READER(lttng_log_level_rule, log_level_rule_get_type, enum lttng_log_level_rule_type, true,
       self->match == LEVEL_EXACTLY ? LTTNG_LOG_LEVEL_RULE_TYPE_EXACTLY
                                    : LTTNG_LOG_LEVEL_RULE_TYPE_AT_LEAST_AS_SEVERE_AS,
       LTTNG_LOG_LEVEL_RULE_TYPE_UNKNOWN)

void lttng_log_level_rule_destroy(struct lttng_log_level_rule *rule)
{
    free(rule);
}

static struct lttng_event_rule *new_rule(enum lttng_event_rule_type type, const char *name)
{
    struct lttng_event_rule *rule = NEW(struct lttng_event_rule);

    rule->type = type;
    rule->config.kind = rule_types[type].kind;
    rule->config.name = copy_string(name);
    return rule;
}

struct lttng_event_rule *event_rule_share(struct lttng_event_rule *rule)
{
    return SHARE(rule);
}

void lttng_event_rule_destroy(struct lttng_event_rule *rule)
{
    if (!IS_LAST_HOLDER(rule))
        return;
    rule_config_clear(&rule->config);
    lttng_userspace_probe_location_destroy(rule->userspace_probe);
    free(rule);
}

READER(lttng_event_rule, event_rule_get_type, enum lttng_event_rule_type, true, self->type,
       TYPE(UNKNOWN))

static bool is_level_of(const struct lttng_event_rule *rule, int level)
{
    return rule->type != TYPE(USER_TRACEPOINT) ||
           (level >= LTTNG_LOGLEVEL_EMERG && level <= LTTNG_LOGLEVEL_DEBUG);
}

#define MAKER(stem, type)                                \
    struct lttng_event_rule *lttng_##stem##_create(void) \
    {                                                    \
        return new_rule(TYPE(type), "*");                \
    }
#define PATTERN_AND_FILTER(stem, type)                                    \
    TEXT_ACCESSORS(RULE, stem, name_pattern, IS(type), self->config.name) \
    TEXT_ACCESSORS(RULE, stem, filter, IS(type), self->config.filter)
#define RULE_WITH_LEVELS(stem, type)                                                      \
    MAKER(stem, type)                                                                     \
    PATTERN_AND_FILTER(stem, type)                                                        \
    SETTER(RULE, stem##_set_log_level_rule, const struct lttng_log_level_rule *,          \
           IS(type) && value && is_level_of(self, value->level), self->level = *value)    \
    OPTIONAL_GETTER(RULE, stem##_get_log_level_rule, const struct lttng_log_level_rule *, \
                    IS(type), self->level.match != LEVEL_ANY, &self->level)

/* clang-format off */
RULE_WITH_LEVELS(event_rule_user_tracepoint, USER_TRACEPOINT)
RULE_WITH_LEVELS(event_rule_jul_logging, JUL_LOGGING)
RULE_WITH_LEVELS(event_rule_log4j_logging, LOG4J_LOGGING)
RULE_WITH_LEVELS(event_rule_log4j2_logging, LOG4J2_LOGGING)
RULE_WITH_LEVELS(event_rule_python_logging, PYTHON_LOGGING)
MAKER(event_rule_kernel_tracepoint, KERNEL_TRACEPOINT)
PATTERN_AND_FILTER(event_rule_kernel_tracepoint, KERNEL_TRACEPOINT)
PATTERN_AND_FILTER(event_rule_kernel_syscall, KERNEL_SYSCALL)
TEXT_ACCESSORS(RULE, event_rule_kernel_kprobe, event_name, IS(KERNEL_KPROBE), self->config.name)
TEXT_ACCESSORS(RULE, event_rule_kernel_uprobe, event_name, IS(KERNEL_UPROBE), self->config.name)
GETTER(RULE, event_rule_kernel_kprobe_get_location, const struct lttng_kernel_probe_location *,
       IS(KERNEL_KPROBE), &self->kernel_probe)
GETTER(RULE, event_rule_kernel_uprobe_get_location, const struct lttng_userspace_probe_location *,
       IS(KERNEL_UPROBE), self->userspace_probe)
READER(lttng_event_rule, event_rule_kernel_syscall_get_emission_site,
       enum lttng_event_rule_kernel_syscall_emission_site, IS(KERNEL_SYSCALL), sites[self->site],
       LTTNG_EVENT_RULE_KERNEL_SYSCALL_EMISSION_SITE_UNKNOWN)
SETTER(RULE, event_rule_user_tracepoint_add_name_pattern_exclusion, const char *,
       IS(USER_TRACEPOINT) && value && strlen(value) < LTTNG_SYMBOL_NAME_LEN,
       *VECTOR_ADD(&self->config.exclusions) = copy_string(value))
GETTER(RULE, event_rule_user_tracepoint_get_name_pattern_exclusion_count, unsigned,
       IS(USER_TRACEPOINT), self->config.exclusions.count)
/* clang-format on */

enum lttng_event_rule_status lttng_event_rule_user_tracepoint_get_name_pattern_exclusion_at_index(
    const struct lttng_event_rule *rule, unsigned index, const char **exclusion)
{
    if (!rule || !exclusion || index >= rule->config.exclusions.count)
        return LTTNG_EVENT_RULE_STATUS_INVALID;
    *exclusion = rule->config.exclusions.items[index];
    return LTTNG_EVENT_RULE_STATUS_OK;
}

struct lttng_event_rule *
lttng_event_rule_kernel_syscall_create(enum lttng_event_rule_kernel_syscall_emission_site site)
{
    if ((unsigned)site > LTTNG_EVENT_RULE_KERNEL_SYSCALL_EMISSION_SITE_EXIT)
        return NULL;

    struct lttng_event_rule *rule = new_rule(TYPE(KERNEL_SYSCALL), "*");

    while (sites[rule->site] != site)
        rule->site++;
    return rule;
}

struct lttng_event_rule *
lttng_event_rule_kernel_kprobe_create(const struct lttng_kernel_probe_location *location)
{
    struct lttng_event_rule *rule = location ? new_rule(TYPE(KERNEL_KPROBE), NULL) : NULL;

    if (rule)
        rule->kernel_probe = *location;
    return rule;
}

struct lttng_event_rule *
lttng_event_rule_kernel_uprobe_create(const struct lttng_userspace_probe_location *location)
{
    struct lttng_event_rule *rule = location ? new_rule(TYPE(KERNEL_UPROBE), NULL) : NULL;

    if (rule)
        rule->userspace_probe = userspace_probe_copy(location);
    return rule;
}

struct error *event_rule_model(const struct lttng_event_rule *rule, struct condition *model)
{
    if (!rule->config.name)
        return REFUSE(REFUSED_INVALID, "The probe's event has no name");
    TRY(domain_of(rule_types[rule->type].domain, &model->domain));
    model->rule = rule_config_copy(&rule->config);
    model->rule.level_match = rule->level.match;
    model->rule.level = rule->level.level;
    model->syscall_site = rule->site;
    if (rule->type == TYPE(KERNEL_KPROBE))
        model->rule.location = kernel_probe_text(&rule->kernel_probe);
    if (rule->type == TYPE(KERNEL_UPROBE))
        TRY(userspace_probe_text(rule->userspace_probe, &model->rule.location));
    return NULL;
}

struct lttng_event_rule *event_rule_wrap(const struct condition *model)
{
    size_t type = 0;

    while (type < COUNT_OF(rule_types) &&
           ((int)rule_types[type].domain != domain_table[model->domain].ctl_type ||
            rule_types[type].kind != model->rule.kind))
        type++;
    if (type == COUNT_OF(rule_types))
        return NULL;

    struct lttng_event_rule *rule = new_rule(type, NULL);

    rule->config = rule_config_copy(&model->rule);
    rule->site = model->syscall_site;
    rule->level = (struct lttng_log_level_rule){model->rule.level_match, model->rule.level};

    AUTO_FREE char *location = TAKE(rule->config.location);
    if (type == TYPE(KERNEL_KPROBE))
        kernel_probe_read(location, &rule->kernel_probe);
    if (type == TYPE(KERNEL_UPROBE)) {
        rule->userspace_probe = NEW(struct lttng_userspace_probe_location);
        userspace_probe_read(location, rule->userspace_probe);
    }
    return rule;
}
