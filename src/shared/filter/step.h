/*
 * A linked filter: steps for a small register machine, then its strings. Each step computes one
 * register and goes forward, so a run takes at most as many steps as there are.
 */
#pragma once

#include "shared/filter/operator.h"

#include <sillage/event.h>

enum filter_step_code {
    /*
     * (values[slot] & mask) - low <= span, in wrapping arithmetic. This covers every comparison of
     * an integer field with a constant, which is most of what people write.
     */
    STEP_TEST,       /* into register 0, where it needs no registers at all */
    STEP_INNER_TEST, /* into any other */
    STEP_CONSTANT,   /* `low` */
    STEP_LITERAL,    /* the string at offset `low` */
    STEP_INTEGER,    /* values[slot] & mask */
    STEP_NUMBER,     /* values[slot], which needs converting */
    STEP_ELEMENT,    /* element `low` of the array or sequence at values[slot] */
    STEP_TEXT,       /* the string, or the text array or sequence, at values[slot] */
    STEP_CACHED,     /* the number at offset `low` in the context cache */
    STEP_CACHED_TEXT,
    STEP_CALLER,
    STEP_CPU,
    STEP_APP,      /* the context named at offset `low`, as the filter_type in `span` */
    STEP_TRUTH,    /* 0 or 1 */
    STEP_OPERATOR, /* on this register and the next */
};

/* Both successors of the last step; the filter's verdict is that step's result. */
#define STEP_END 0

struct filter_step {
    uint8_t code;     /* enum filter_step_code */
    uint8_t target;   /* the register */
    uint16_t slot;    /* among the event's values */
    uint16_t next[2]; /* the step that follows a result of zero, and any other */
    union {
        uint64_t mask;
        struct {
            uint8_t type, size, shape, flags; /* as in struct sillage_field */
            uint32_t count;
        } field;
        struct {
            uint8_t kind, left_type, right_type;
        } operation;
    };
    uint64_t low, span;
};

static inline bool step_passes(const struct filter_step *step, const union sillage_value *values)
{
    return (values[step->slot].u & step->mask) - step->low <= step->span;
}

/* Runs a filter's leading tests. Gives the step after them, or NULL if they decide it. */
static inline const struct filter_step *
step_run_tests(const struct filter_step *steps, const union sillage_value *values, bool *truth)
{
    const struct filter_step *step = steps;

    /* As two branches, the next step is fetched before the test is done; an index would wait. */
    for (*truth = false; step->code == STEP_TEST;) {
        if (step_passes(step, values)) {
            *truth = true;
            if (step->next[true] == STEP_END)
                return NULL;
            step = steps + step->next[true];
        } else {
            *truth = false;
            if (step->next[false] == STEP_END)
                return NULL;
            step = steps + step->next[false];
        }
    }
    return step;
}
