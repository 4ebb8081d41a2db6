#include "sources/choice/rules.h"

#include "base/hash.h"
#include "base/nearest.h"
#include "shared/ring/clock.h"
#include "shared/ring/clock_source.h"
#include "shared/time_namespace.h"
#include "sources/choice/prototype.h"

const char *const pattern_options[PATTERN_ROLES] = {
    [PATTERN_CHOOSES] = "function",
    [PATTERN_EXCLUDES] = "exclude-function",
    [PATTERN_IS_ROOT] = "below",
    [PATTERN_DESCRIBES] = "arguments",
};

struct function_choice *function_choice_new(void)
{
    struct function_choice *choice = NEW(struct function_choice);

    choice->limits.since = monotonic_now();
    choice->limits.counter_is_clock = clock_is_counter();
    choice->limits.clock_offset_ns = time_namespace_offset();
    return choice;
}

void function_choice_free(struct function_choice *choice)
{
    if (!choice)
        return;
    VECTOR_FOR_EACH(rule, &choice->rules) {
        function_pattern_clear(&rule->pattern);
        free(rule->text);
        free(rule->nearest);
    }
    VECTOR_FOR_EACH(module, &choice->modules)
        module_choice_destroy(*module);
    VECTOR_FOR_EACH(problem, &choice->problems)
        error_free(*problem);
    VECTOR_FREE(&choice->rules);
    VECTOR_FREE(&choice->modules);
    VECTOR_FREE(&choice->problems);
    VECTOR_FREE(&choice->signatures);
    map_free(&choice->signature_numbers);
    free(choice);
}

static struct error *add_rule(struct function_choice *choice, enum pattern_role role,
                              const char *text)
{
    struct choice_rule rule = {.role = role};
    AUTO_FREE char *pattern = NULL;

    if ((rule.has_signature = role == PATTERN_DESCRIBES && strpbrk(text, "()")))
        TRY(prototype_parse(text, &pattern, &rule.signature));
    TRY(function_pattern_parse(pattern ?: text, &rule.pattern));
    rule.text = copy_string(text);
    *VECTOR_ADD(&choice->rules) = rule;
    choice->limits.chooses_by_name |= role == PATTERN_CHOOSES;
    choice->limits.excludes_by_name |= role == PATTERN_EXCLUDES;
    choice->limits.needs_root |= role == PATTERN_IS_ROOT;
    choice->limits.has_signatures |= role == PATTERN_DESCRIBES;
    return NULL;
}

struct error *function_choice_add(struct function_choice *choice, enum pattern_role role,
                                  const char *text)
{
    AUTO_STRINGS string_vector items = {0};

    function_list_split(text, &items);
    VECTOR_FOR_EACH(item, &items)
        TRY(error_prefix(add_rule(choice, role, *item), "--%s", pattern_options[role]));
    return NULL;
}

struct call_limits *function_choice_limits(struct function_choice *choice)
{
    return &choice->limits;
}

static struct error *explain_idle_rule(const struct choice_rule *rule)
{
    const char *option = pattern_options[rule->role];

    if (rule->pattern.module && !rule->has_met_module)
        return error_remedy(error_new("--%s '%s' matched nothing: no module called %s was loaded",
                                      option, rule->text, rule->pattern.module),
                            "A module is the program's or a library's file name, as ldd shows it.");
    if (rule->has_matched)
        return error_remedy(
            error_new("--%s recorded nothing for '%s', as those functions have no DWARF that tells "
                      "of any",
                      option, rule->text),
            "Build with -g, or give a signature: --arguments='NAME(int count, string path) -> "
            "int'");

    struct error *error = error_new(
        "--%s '%s' matched no function%s", option, rule->text,
        rule->role == PATTERN_EXCLUDES || rule->role == PATTERN_DESCRIBES ? " that is traced" : "");
    if (rule->nearest)
        return error_remedy(error, "Did you mean '%s'?", rule->nearest);
    return error_remedy(error,
                        "A pattern must match a whole name, so try one with a * at each end. "
                        "A function that was inlined or stripped has no name.");
}

void function_choice_warn(const struct function_choice *choice)
{
    if (!choice)
        return;
    if (!choice->modules.count) {
        error_warn(error_remedy(
            error_new("The options for functions had no effect, as no program asked for them"),
            "A static program can't ask, nor one in another network namespace or under a seccomp "
            "filter. If it has hooks, all of its calls were recorded."));
        return;
    }
    VECTOR_FOR_EACH(problem, &choice->problems)
        error_print(*problem, "Warning");
    VECTOR_FOR_EACH(rule, &choice->rules) {
        if (!rule->has_matched || (rule->role == PATTERN_DESCRIBES && !rule->has_described))
            error_warn(explain_idle_rule(rule));
    }
    if (choice->has_too_many_signatures)
        error_warn(error_remedy(
            error_new("Some functions have no arguments in the trace, which has room for %d "
                      "different signatures",
                      MOST_SIGNATURES),
            "Choose among them with --arguments=PATTERN."));
}

static bool is_wildcard(const struct function_pattern *pattern)
{
    return !pattern->name[strspn(pattern->name, "*")];
}

static bool adds_functions(const struct choice_rule *rule)
{
    return rule->role == PATTERN_CHOOSES || rule->role == PATTERN_IS_ROOT;
}

static bool covers(const struct choice_rule *rule, const struct choice_subject *subject)
{
    if (rule->pattern.module)
        return subject->module && module_is_named(rule->pattern.module, subject->module);
    return subject->is_usual || !adds_functions(rule) ||
           (subject->is_reached && !is_wildcard(&rule->pattern));
}

bool rules_reach(const struct function_choice *choice, const struct choice_subject *subject)
{
    VECTOR_FOR_EACH(rule, &choice->rules) {
        if (adds_functions(rule) && covers(rule, subject))
            return true;
    }
    return subject->is_usual;
}

static bool matches(struct choice_rule *rule, const struct choice_subject *subject)
{
    if (!covers(rule, subject))
        return false;
    rule->has_met_module = true;
    if (function_is_named(&rule->pattern, &subject->names))
        return rule->has_matched = true;
    if (rule->has_matched || strchr(rule->pattern.name, '*'))
        return false;

    struct nearest nearest = {rule->pattern.name, rule->nearest, rule->nearest_distance};
    VECTOR_FOR_EACH(name, &subject->names) {
        const char *last_part = strrchr(*name, ':');

        /* Distances are slow to work out, and a long name is far from a short one. */
        if (last_part && strcmp(last_part + 1, nearest.typed) == 0)
            nearest = (struct nearest){nearest.typed, *name, 0};
        else if (labs((long)strlen(*name) - (long)strlen(nearest.typed)) <= 1)
            nearest_offer(&nearest, *name);
    }
    if (nearest.best != rule->nearest) {
        free(rule->nearest);
        rule->nearest = copy_string(nearest.best);
        rule->nearest_distance = nearest.distance;
    }
    return false;
}

/* The user's own signature comes before DWARF's, and a later one before an earlier. */
static const void *signature_of(struct function_choice *choice,
                                const struct choice_subject *subject)
{
    const void *signature = NULL;

    VECTOR_FOR_EACH(rule, &choice->rules) {
        if (rule->role != PATTERN_DESCRIBES || !matches(rule, subject))
            continue;
        rule->has_described |= rule->has_signature || subject->signature;
        signature = rule->has_signature ? &rule->signature : signature ?: subject->signature;
    }
    return signature;
}

static bool any_matches(struct function_choice *choice, enum pattern_role role,
                        const struct choice_subject *subject)
{
    bool is_found = false;

    VECTOR_FOR_EACH(rule, &choice->rules)
        is_found |= rule->role == role && matches(rule, subject);
    return is_found;
}

/* 0 if there is no room for another. */
static uint32_t number_signature(struct function_choice *choice, const void *signature)
{
    const uint64_t key = hash_bytes(signature, sizeof(struct call_signature));
    uint32_t number = map_get(&choice->signature_numbers, key);

    if (!number && choice->signatures.count == MOST_SIGNATURES) {
        choice->has_too_many_signatures = true;
        return 0;
    }
    if (!number) {
        struct call_signature *kept = VECTOR_ADD(&choice->signatures);

        memcpy(kept, signature, sizeof *kept);
        kept->number = number = choice->signatures.count;
        map_set(&choice->signature_numbers, key, number);
    }
    return number;
}

uint32_t rules_judge(struct function_choice *choice, const struct choice_subject *subject)
{
    const bool is_root = any_matches(choice, PATTERN_IS_ROOT, subject);
    const bool is_chosen = choice->limits.chooses_by_name
                               ? any_matches(choice, PATTERN_CHOOSES, subject)
                               : subject->is_usual;
    uint32_t treatment = 0;

    if ((is_root || is_chosen) && !any_matches(choice, PATTERN_EXCLUDES, subject)) {
        const void *signature = signature_of(choice, subject);

        treatment = TREATMENT_PLAIN | (is_root ? TREATMENT_ROOT : 0) |
                    (signature ? number_signature(choice, signature) : 0)
                        << TREATMENT_SIGNATURE_SHIFT;
    }
    return treatment;
}

uint32_t function_choice_of_interpreted(struct function_choice *choice, const char *name)
{
    const char *colon = strchrnul(name, ':'), *function = colon + !!*colon;
    AUTO_FREE char *module = copy_bytes(name, colon - name);
    struct choice_subject subject = {module, .is_usual = true};

    *VECTOR_ADD(&subject.names) = copy_string(function);
    *VECTOR_ADD(&subject.names) = format_string("%s.%s", module, function);

    const uint32_t treatment = choice ? rules_judge(choice, &subject) : TREATMENT_PLAIN;
    string_vector_free(&subject.names);
    return treatment;
}
