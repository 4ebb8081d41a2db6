/* The patterns that a choice is made of, and their verdict on one function. For modules.c alone. */
#pragma once

#include "base/map.h"
#include "sources/choice/choice.h"
#include "sources/choice/pattern.h"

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

/* A function about which the rules are asked. */
struct choice_subject {
    const char *module; /* in which it is defined, or NULL if that is not known */
    bool is_usual;      /* it is traced when no --function is given */
    bool is_reached;    /* by a pattern that names no module */
    string_vector names;
    const void *signature; /* from DWARF, or NULL */
};

/* False if no function of the subject's module could be chosen, whatever its names. */
bool rules_reach(const struct function_choice *choice, const struct choice_subject *subject);
/* Gives the function's treatment, and notes which patterns have matched. */
uint32_t rules_judge(struct function_choice *choice, const struct choice_subject *subject);

void module_choice_destroy(struct module_choice *module);
