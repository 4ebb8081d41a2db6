/* Decodes each function once, to learn where control can arrive and what would notice a patch. */
#pragma once

#include "base/map.h"
#include "sources/patch/planner/instruction.h"

/* What is known of each byte. */
enum code_mark {
    MARK_REACHED = 1, /* by a jump or a call, or through a pointer */
    MARK_CALLED = 2,
    MARK_JUMPED_TO = 4,   /* from another function, always */
    MARK_BRANCHED_TO = 8, /* from another function, on a condition or through a table */
    MARK_OPERAND = 16,
    MARK_START = 32,
    MARK_SCALABLE_CALLER = 64, /* its caller may keep scalable vectors in registers meanwhile */
    MARK_PATCHABLE = 128,      /* by -fpatchable-function-entry */
};

struct surveyed_function {
    struct described_code code;
    enum patch_refusal refusal;
    bool is_named, is_global, uses_red_zone;
    bool calls_hooks; /* so it reads its return address, and its patch leaves that alone */
    bool is_fragment; /* a part of another function */
};

typedef VECTOR(struct surveyed_function) surveyed_function_vector;

/* A jump that leaves its function. */
struct outward_jump {
    size_t function;
    uint32_t target; /* an address in code, or an import's slot */
};

struct code_survey {
    const struct elf_image *image;
    uint8_t *marks;
    bool has_hooks;
    surveyed_function_vector functions;       /* in order of address */
    VECTOR(struct planned_site) import_sites; /* their `function` is a number in the image's */
    VECTOR(struct outward_jump) jumps;
    VECTOR(struct outward_jump) tables; /* operands of functions that jump indirectly */
    struct map imports_by_address;      /* from 1, by slot and by entry of the linkage table */
};

void survey_make(const struct elf_image *image, struct code_survey *survey);
void survey_free(struct code_survey *survey);

/* False for a function that looks at its return address or returns twice, and for tracers' own. */
bool import_may_be_wrapped(const char *name);
