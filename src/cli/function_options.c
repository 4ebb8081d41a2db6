#include "cli/function_options.h"

static struct function_choice *made(struct function_choice **choice)
{
    return *choice ?: (*choice = function_choice_new());
}

static struct error *read_limits(const struct arguments *arguments, struct function_choice **choice)
{
    const char *time = option_value(arguments, "min-duration");
    uint64_t depth = 0, duration = 0;

    TRY(option_count(arguments, "depth", &depth));
    TRY(option_duration(arguments, "min-duration", 1, &duration));
    if (option_given(arguments, "depth") && (!depth || depth > UINT32_MAX))
        return error_new("--depth must be from 1 to %u", UINT32_MAX);
    if (duration && !time[strspn(time, "0123456789. ")])
        return error_remedy(error_new("--min-duration=%s has no unit", time),
                            "Write %sms for milliseconds, or %sus for microseconds.", time, time);
    if (duration > INT64_MAX)
        return error_new("--min-duration=%s is too long", time);
    if (depth || time) {
        function_choice_limits(made(choice))->most_depth = depth;
        function_choice_limits(*choice)->least_duration_ns = duration;
    }
    return NULL;
}

struct error *read_function_options(const struct arguments *arguments,
                                    struct function_choice **choice)
{
    for (enum pattern_role role = 0; role < PATTERN_ROLES; role++) {
        FOR_EACH_GIVEN(given, arguments, pattern_options[role]) {
            const bool is_bare = role == PATTERN_DESCRIBES && !*given->value;

            if (is_bare && arguments->operand_count && strchr(arguments->operands[0], '(') &&
                access(arguments->operands[0], F_OK) != 0)
                return error_remedy(error_new("A signature must be joined to --arguments by ="),
                                    "Write --arguments='%s'", arguments->operands[0]);
            TRY(function_choice_add(made(choice), role, is_bare ? "*" : given->value));
        }
    }
    return read_limits(arguments, choice);
}
