#include "cli/session/session_conditions.h"

#include "base/units.h"

const char *own_condition_name(const char *typed)
{
    return strcmp(typed, "channel-buffer-usage-ge") == 0   ? condition_names[CONDITION_USAGE_HIGH]
           : strcmp(typed, "channel-buffer-usage-le") == 0 ? condition_names[CONDITION_USAGE_LOW]
                                                           : typed;
}

static struct error *read_amount(const char *text, struct condition *condition)
{
    AUTO_FREE char *amount = copy_string(text);
    char *percent = strchr(amount, '%');

    if (percent && !percent[1]) {
        *percent = '\0';
        condition->is_percentage = true;
    }
    if ((percent ? parse_count : parse_size)(amount, &condition->threshold))
        return NULL;
    return error_remedy(error_new("--threshold cannot be \"%s\"", text),
                        "Give a whole percentage such as 75%%, or a size such as 512k.");
}

static struct error *read_ratio(const char *text, struct condition *condition)
{
    char *end;
    const double ratio = strtod(text, &end);

    if (end == text || *end || !(ratio >= 0 && ratio <= 1))
        return error_remedy(error_new("--threshold-ratio cannot be \"%s\"", text),
                            "Give a number from 0 to 1, such as 0.75.");
    condition_set_ratio(condition, ratio);
    return NULL;
}

static struct error *read_threshold(const struct arguments *clause, struct condition *condition)
{
    const char *size = option_value(clause, "threshold-size") ?: option_value(clause, "type");
    const char *amount = option_value(clause, "threshold");
    const char *ratio = option_value(clause, "threshold-ratio");

    if (!!size + !!amount + !!ratio > 1)
        return error_new("%s takes only one threshold", condition_names[condition->kind]);
    if (amount)
        return read_amount(amount, condition);
    if (ratio)
        return read_ratio(ratio, condition);
    if (!size)
        return error_new("%s needs a %s", condition_names[condition->kind],
                         condition_is_on_usage(condition) ? "--threshold, such as 75%"
                                                          : "--threshold-size, such as 1G");
    if (parse_size(size, &condition->threshold))
        return NULL;
    return error_remedy(error_new("--threshold-size cannot be \"%s\"", size),
                        "Give a size such as 512k.");
}

static struct error *read_channel(const struct arguments *clause, struct condition *condition)
{
    const char *domain = option_value(clause, "domain") ?: "user";

    condition->channel = copy_string(option_value(clause, "channel") ?: DEFAULT_CHANNEL_NAME);
    FOR_EACH_DOMAIN(each) {
        condition->domain = each;
        if (strcmp(domain, domain_table[each].trigger_name) == 0)
            return NULL;
    }
    return error_new("--domain must be user or kernel, not \"%s\"", domain);
}

struct error *read_session_condition(const struct arguments *clause, struct condition *condition)
{
    const char *session;

    if (condition_is_sampled(condition))
        TRY(read_threshold(clause, condition));
    if (condition_is_on_usage(condition))
        TRY(read_channel(clause, condition));
    TRY(choose_session(option_value(clause, "session"), &session));
    condition->session = copy_string(session);
    return NULL;
}
