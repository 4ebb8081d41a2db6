#include "sources/choice/choice.h"

#include "base/hash.h"
#include "base/map.h"
#include "base/nearest.h"
#include "base/units.h"
#include "shared/ring/clock_source.h"
#include "shared/time_namespace.h"
#include "sources/choice/listing.h"
#include "sources/choice/pattern.h"
#include "sources/choice/prototype.h"

#include <inttypes.h>
#include <sys/stat.h>

struct choice_rule {
    enum pattern_role role;
    char *text;
    struct function_pattern pattern;
    bool has_signature; /* of the user's */
    struct call_signature signature;
    bool has_met_module, has_matched, has_described;
    size_t nearest_distance;
    char *nearest; /* of the names that it was tried on, or NULL */
};

struct function_choice {
    VECTOR(struct choice_rule) rules;
    struct call_limits limits;
    VECTOR(struct call_signature) signatures;
    struct map signature_numbers; /* by a hash of each */
    bool has_too_many_signatures;
    VECTOR(struct module_choice *) modules; /* kept, as each process loads much the same ones */
    VECTOR(struct error *) problems;
};

struct module_choice {
    struct function_choice *choice; /* or NULL */
    char *path;
    struct stat identity;
    bool is_main, has_hooks;
    struct function_listing listing;
    struct map treatments;   /* by address, each plus 1 */
    struct map declarations; /* the listing's signatures, by a hash of the name */
    struct map signatures;   /* the numbers of those that it uses */
    VECTOR(struct hooked_function) hooked;
    uint32_t usual_treatment;
};

/* A function about which the rules are asked. */
struct choice_subject {
    const char *module; /* in which it is defined, or NULL if that is not known */
    bool is_usual;      /* it is traced when no --function is given */
    bool is_reached;    /* by a pattern that names no module */
    string_vector names;
    const void *signature; /* from DWARF, or NULL */
};

const char *const pattern_options[PATTERN_ROLES] = {
    [PATTERN_CHOOSES] = "function",
    [PATTERN_EXCLUDES] = "exclude-function",
    [PATTERN_IS_ROOT] = "below",
    [PATTERN_DESCRIBES] = "arguments",
};

struct function_choice *function_choice_new(void)
{
    struct function_choice *choice = NEW(struct function_choice);

    choice->limits.counter_is_clock = clock_is_counter();
    choice->limits.clock_offset_ns = time_namespace_offset();
    return choice;
}

static void destroy_module(struct module_choice *module)
{
    free(module->path);
    function_listing_clear(&module->listing);
    map_free(&module->treatments);
    map_free(&module->declarations);
    map_free(&module->signatures);
    VECTOR_FREE(&module->hooked);
    free(module);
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
        destroy_module(*module);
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
    if (!choice || !choice->modules.count)
        return;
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

bool function_choice_reaches(const struct function_choice *choice, const char *path, bool is_main)
{
    const struct choice_subject subject = {path, is_main, .is_reached = !module_is_runtime(path)};

    if (!choice)
        return is_main;
    VECTOR_FOR_EACH(rule, &choice->rules) {
        if (adds_functions(rule) && covers(rule, &subject))
            return true;
    }
    return is_main && !choice->limits.chooses_by_name;
}

bool function_choice_patches_hooked(const struct function_choice *choice)
{
    return choice && (choice->limits.has_signatures || choice->limits.chooses_by_name ||
                      choice->limits.needs_root);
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

/* 0 if there is no room for another. */
static uint32_t number_signature(struct module_choice *module, const void *signature)
{
    struct function_choice *choice = module->choice;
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
    map_set(&module->signatures, number, true);
    return number;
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

/* Frees the subject's names. */
static uint32_t judge(struct module_choice *module, struct choice_subject *subject)
{
    struct function_choice *choice = module->choice;
    const bool is_root = any_matches(choice, PATTERN_IS_ROOT, subject);
    const bool is_chosen = choice->limits.chooses_by_name
                               ? any_matches(choice, PATTERN_CHOOSES, subject)
                               : subject->is_usual;
    uint32_t treatment = 0;

    if ((is_root || is_chosen) && !any_matches(choice, PATTERN_EXCLUDES, subject)) {
        const void *signature = signature_of(choice, subject);

        treatment = TREATMENT_PLAIN | (is_root ? TREATMENT_ROOT : 0) |
                    (signature ? number_signature(module, signature) : 0)
                        << TREATMENT_SIGNATURE_SHIFT;
    }
    string_vector_free(&subject->names);
    return treatment;
}

static struct choice_subject own_subject(const struct module_choice *module)
{
    return (struct choice_subject){module->path, module->is_main || module->has_hooks,
                                   .is_reached = !module_is_runtime(module->path)};
}

/* A function with no symbol has the name that reports give it. */
static uint32_t judge_nameless(struct module_choice *module, uint64_t address)
{
    struct choice_subject subject = own_subject(module);

    *VECTOR_ADD(&subject.names) = format_string("%s+0x%" PRIx64, basename(module->path),
                                                address - module->listing.header.start);
    return judge(module, &subject);
}

static void judge_listed(struct module_choice *module)
{
    const struct listed_function *function = module->listing.functions.items;

    for (size_t left = module->listing.functions.count; left;) {
        struct choice_subject subject = own_subject(module);
        const uint64_t address = function->address;

        for (; left && function->address == address; left--, function++) {
            if (!address)
                map_set_pointer(&module->declarations,
                                hash_bytes(function->name, strlen(function->name)),
                                (void *)function->signature);
            else if (function->signature)
                subject.signature = function->signature;
            else
                function_names_add(function->name, &subject.names);
        }
        if (address)
            map_set(&module->treatments, address, judge(module, &subject) + UINT64_C(1));
    }
}

static int compare_hooked(const void *left, const void *right)
{
    const struct hooked_function *a = left, *b = right;

    return (a->address > b->address) - (a->address < b->address);
}

static void list_hooked(struct module_choice *module)
{
    const size_t length = strlen(basename(module->path));

    /* Nothing lists the hooked functions that have no symbol, but a pattern may name one. */
    VECTOR_FOR_EACH(rule, &module->choice->rules) {
        const char *name = rule->pattern.name;
        uint64_t offset;

        if (strncmp(name, basename(module->path), length) == 0 && name[length] == '+' &&
            parse_count(name + length + 1, &offset)) {
            const uint64_t address = module->listing.header.start + offset;

            map_set(&module->treatments, address, judge_nameless(module, address) + UINT64_C(1));
        }
    }
    module->usual_treatment = judge_nameless(module, module->listing.header.start);
    for (size_t index = 0; index < module->treatments.capacity; index++) {
        const struct map_entry *entry = &module->treatments.entries[index];
        const uint64_t treatment = entry->value - 1;

        if (entry->value && treatment != module->usual_treatment)
            *VECTOR_ADD(&module->hooked) = (struct hooked_function){entry->key, treatment};
    }
    if (module->hooked.count)
        qsort(module->hooked.items, module->hooked.count, sizeof(struct hooked_function),
              compare_hooked);
}

static void read_module(struct module_choice *module, int file)
{
    struct function_choice *choice = module->choice;
    struct error *error =
        function_listing_read(file, module->path, choice->limits.has_signatures, &module->listing);

    if (error)
        *VECTOR_ADD(&choice->problems) =
            error_prefix(error, "No function of %s can be chosen by its name", module->path);
    judge_listed(module);
    if (module->has_hooks)
        list_hooked(module);
}

static bool is_same_module(const struct module_choice *a, const struct module_choice *b)
{
    return strcmp(a->path, b->path) == 0 && a->is_main == b->is_main &&
           a->identity.st_dev == b->identity.st_dev && a->identity.st_ino == b->identity.st_ino &&
           memcmp(&a->identity.st_ctim, &b->identity.st_ctim, sizeof(struct timespec)) == 0;
}

struct module_choice *module_choice_new(struct function_choice *choice,
                                        const struct module_description *description)
{
    struct module_choice *module = NEW(struct module_choice);

    *module = (struct module_choice){choice, copy_string(description->path),
                                     .is_main = description->is_main,
                                     .has_hooks = description->has_hooks};
    if (!choice)
        return module;
    fstat(description->file, &module->identity);
    VECTOR_FOR_EACH(known, &choice->modules) {
        if (is_same_module(*known, module)) {
            destroy_module(module);
            return *known;
        }
    }
    *VECTOR_ADD(&choice->modules) = module;
    VECTOR_FOR_EACH(rule, &choice->rules)
        rule->has_met_module |=
            rule->pattern.module && module_is_named(rule->pattern.module, module->path);
    if (choice->rules.count && (module->is_main || module->has_hooks ||
                                function_choice_reaches(choice, module->path, false)))
        read_module(module, description->file);
    return module;
}

void module_choice_free(struct module_choice *module)
{
    if (!module->choice)
        destroy_module(module);
}

uint32_t module_choice_of_function(struct module_choice *module, uint64_t address, bool calls_hooks)
{
    const uint64_t known = map_get(&module->treatments, address);

    if (!module->choice || !module->choice->rules.count)
        return module->is_main && !module->has_hooks && !calls_hooks ? TREATMENT_PLAIN : 0;

    const uint32_t treatment = known ? known - 1 : judge_nameless(module, address);
    if (calls_hooks)
        return treatment >> TREATMENT_SIGNATURE_SHIFT ? treatment | TREATMENT_HOOKED : 0;
    /* Among functions with hooks, one that was built without them is traced only by request. */
    return !module->has_hooks || module->choice->limits.chooses_by_name ||
                   treatment & TREATMENT_ROOT
               ? treatment
               : 0;
}

uint32_t module_choice_of_import(struct module_choice *module, const char *name,
                                 const char *library)
{
    struct choice_subject subject = {
        library, module->is_main && !module->has_hooks, module->is_main,
        .signature = map_get_pointer(&module->declarations, hash_bytes(name, strlen(name)))};

    if (strstr(name, "__cyg_profile_func_"))
        return 0;
    if (!module->choice || !module->choice->rules.count)
        return subject.is_usual ? TREATMENT_PLAIN : 0;
    function_names_add(name, &subject.names);
    return judge(module, &subject);
}

void module_choice_pack(const struct module_choice *module, struct buffer *out)
{
    struct module_choice_header header = {
        .start = module->listing.header.start,
        .end = module->has_hooks ? module->listing.header.end : 0,
        .usual_treatment = module->usual_treatment,
        .function_count = module->hooked.count,
        .signature_count = module->signatures.count,
    };

    if (module->choice)
        header.limits = module->choice->limits;
    buffer_append(out, &header, sizeof header);
    if (module->hooked.count)
        buffer_append(out, module->hooked.items,
                      module->hooked.count * sizeof *module->hooked.items);
    for (size_t index = 0; index < module->signatures.capacity; index++) {
        const struct map_entry *entry = &module->signatures.entries[index];

        if (entry->value)
            buffer_append(out, &module->choice->signatures.items[entry->key - 1],
                          sizeof(struct call_signature));
    }
}
