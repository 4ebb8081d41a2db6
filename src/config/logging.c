#include "config/logging.h"

#include "base/buffer.h"
#include "config/level.h"
#include "config/refusal.h"

#include <limits.h>

/* clang-format off */
static const struct logging_domain rows[] = {
    {RULE_JUL, 3, "JUL", "java.util.logging (JUL)", "lttng_jul_channel", "lttng_jul:event",
     .levels = {{"JUL_OFF", INT_MAX}, {"JUL_SEVERE", 1000}, {"JUL_WARNING", 900}, {"JUL_INFO", 800},
                {"JUL_CONFIG", 700}, {"JUL_FINE", 500}, {"JUL_FINER", 400}, {"JUL_FINEST", 300},
                {"JUL_ALL", INT_MIN}}},
    {RULE_LOG4J, 4, "LOG4J", "log4j", "lttng_log4j_channel", "lttng_log4j:event",
     .levels = {{"LOG4J_OFF", INT_MAX}, {"LOG4J_FATAL", 50000}, {"LOG4J_ERROR", 40000},
                {"LOG4J_WARN", 30000}, {"LOG4J_INFO", 20000}, {"LOG4J_DEBUG", 10000},
                {"LOG4J_TRACE", 5000}, {"LOG4J_ALL", INT_MIN}}},
    {RULE_LOG4J2, 6, "LOG4J2", "log4j2", "lttng_log4j2_channel", "lttng_log4j2:event",
     .counts_down = true,
     .levels = {{"LOG4J2_OFF", 0}, {"LOG4J2_FATAL", 100}, {"LOG4J2_ERROR", 200},
                {"LOG4J2_WARN", 300}, {"LOG4J2_INFO", 400}, {"LOG4J2_DEBUG", 500},
                {"LOG4J2_TRACE", 600}, {"LOG4J2_ALL", INT_MAX}}},
    {RULE_PYTHON, 5, "PYTHON", "Python logging", "lttng_python_channel", "lttng_python:event",
     .levels = {{"PYTHON_CRITICAL", 50}, {"PYTHON_ERROR", 40}, {"PYTHON_WARNING", 30},
                {"PYTHON_INFO", 20}, {"PYTHON_DEBUG", 10}, {"PYTHON_NOTSET", 0}}},
};
/* clang-format on */

const logging_domain_vector logging_domains = {.items = rows, .count = COUNT_OF(rows)};

const struct logging_domain *logging_domain_of(int kind)
{
    VECTOR_FOR_EACH(domain, &logging_domains)
        if ((int)domain->kind == kind)
            return domain;
    return NULL;
}

const struct logging_domain *logging_domain_numbered(int number)
{
    VECTOR_FOR_EACH(domain, &logging_domains)
        if (domain->number == number)
            return domain;
    return NULL;
}

const struct logging_domain *logging_domain_of_channel(const struct channel_config *channel)
{
    return channel->rules.count ? logging_domain_of(channel->rules.items->kind) : NULL;
}

const struct channel_config *logging_channel(const struct session_config *config,
                                             const struct logging_domain *domain)
{
    VECTOR_FOR_EACH(channel, &config->channels)
        if (logging_domain_of_channel(channel) == domain)
            return channel;
    return NULL;
}

const char *usual_channel_for(int kind)
{
    return logging_domain_of(kind) ? logging_domain_of(kind)->channel : DEFAULT_CHANNEL_NAME;
}

static const char *without_prefix(const char *name)
{
    return strchr(name, '_') ? strchr(name, '_') + 1 : name;
}

const char *rule_level_name(const struct rule_config *rule)
{
    const struct logging_domain *domain = logging_domain_of(rule->kind);

    if (!domain)
        return level_name(rule->level);
    for (const struct logging_level *level = domain->levels; level->name; level++)
        if (level->value == rule->level)
            return level->name;
    return "UNKNOWN";
}

const char *rule_level_word(const struct rule_config *rule)
{
    return without_prefix(rule_level_name(rule));
}

struct error *rule_level_parse(const char *text, struct rule_config *rule)
{
    const struct logging_domain *domain = logging_domain_of(rule->kind);
    AUTO_BUFFER struct buffer all = {0};

    if (!domain)
        return level_parse(text, &rule->level);
    for (const struct logging_level *level = domain->levels; level->name; level++) {
        rule->level = level->value;
        if (!strcasecmp(text, level->name) || !strcasecmp(text, without_prefix(level->name)))
            return NULL;
        buffer_printf(&all, "%s%s", all.size ? ", " : "", without_prefix(level->name));
    }
    return error_remedy(REFUSE(REFUSED_INVALID, "Unknown loglevel %s", text),
                        "The levels of %s are %s.", domain->title, all.data);
}

/* A rule's pattern and a filter's string have the same stars and backslashes. */
static void append_pattern(struct buffer *filter, const char *pattern)
{
    for (const char *at = pattern; *at; at++) {
        const bool is_escaped = *at == '\\' && at[1];

        at += is_escaped;
        if (*at == '"' || *at == '\\' || (*at == '*' && is_escaped))
            buffer_append_string(filter, "\\");
        buffer_append(filter, at, 1);
    }
}

struct rule_config logging_rule_for_event(const struct rule_config *rule)
{
    const struct logging_domain *domain = logging_domain_of(rule->kind);
    struct buffer filter = {0};

    buffer_append_string(&filter, "logger_name == \"");
    append_pattern(&filter, rule->name);
    buffer_append_string(&filter, "\"");
    if (rule->level_match != LEVEL_ANY)
        buffer_printf(&filter, " && int_loglevel %s %d",
                      rule->level_match == LEVEL_EXACTLY ? "=="
                      : domain->counts_down              ? "<="
                                                         : ">=",
                      rule->level);
    if (rule->filter)
        buffer_printf(&filter, " && (%s\n)", rule->filter);
    return (struct rule_config){
        .name = copy_string(domain->event), .filter = buffer_take(&filter), .enabled = true};
}

struct error *logging_check_channel(const struct channel_config *channel)
{
    const struct logging_domain *domain = logging_domain_of_channel(channel);

    VECTOR_FOR_EACH(rule, &channel->rules) {
        if (logging_domain_of(rule->kind) != domain)
            return error_remedy(REFUSE(REFUSED_INVALID,
                                       "Channel %s cannot have both %s and %s rules", channel->name,
                                       rule_kind_names[channel->rules.items->kind],
                                       rule_kind_names[rule->kind]),
                                "Choose another channel for the tracepoints.");
        if (domain && rule->exclusions.count)
            return error_remedy(
                REFUSE(REFUSED_INVALID, "A rule for %s can have no exclusion", domain->title),
                "Use a filter, such as 'logger_name != \"%s\"'.", rule->exclusions.items[0]);
    }
    return NULL;
}
