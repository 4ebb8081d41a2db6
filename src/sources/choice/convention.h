/* Where this machine's calling convention puts each argument, and the signature that says so. */
#pragma once

#include "sources/choice/format.h"

#include <stdbool.h>

#ifdef __aarch64__
#define IS_ARM64 true
#else
#define IS_ARM64 false
#endif

enum {
    INTEGER_ARGUMENT_REGISTERS = IS_ARM64 ? 8 : 6,
    FLOAT_ARGUMENT_REGISTERS = 8,
};

/* A type, as far as passing it goes. With no registers of either kind, it goes on the stack. */
struct passed_type {
    enum call_value_kind kind; /* CALL_VALUE_NONE for one that is passed over, not recorded */
    uint64_t size;
    unsigned integer_registers, float_registers;
    bool is_aligned_to_16;
};

/* What the arguments so far have taken. */
struct argument_places {
    unsigned integer_registers, float_registers;
    uint64_t stack_words;
};

struct passed_type scalar_type(enum call_value_kind kind, unsigned size);

/* Takes the next argument's place. The value has no kind if it can't be recorded. */
struct call_value place_argument(struct argument_places *places, const struct passed_type *type);

/*
 * `name` may be NULL, and `position` counts from 1. Past the limits of format.h, a string becomes a
 * pointer, and any argument is left out.
 */
void signature_add_argument(struct call_signature *signature, struct call_value value,
                            const char *name, unsigned position);
void signature_set_result(struct call_signature *signature, const struct passed_type *type);
