#include "sources/choice/convention.h"

#include "shared/span_role.h"

#include <ctype.h>
#include <stdio.h>

struct passed_type scalar_type(enum call_value_kind kind, unsigned size)
{
    return (struct passed_type){kind, size, .integer_registers = kind != CALL_VALUE_FLOAT,
                                .float_registers = kind == CALL_VALUE_FLOAT};
}

struct call_value place_argument(struct argument_places *places, const struct passed_type *type)
{
    struct call_value value = {.kind = type->kind, .size = type->size};

    if (IS_ARM64 && type->is_aligned_to_16 && type->integer_registers)
        places->integer_registers += places->integer_registers % 2;

    const unsigned integers = places->integer_registers + type->integer_registers;
    const unsigned floats = places->float_registers + type->float_registers;
    if ((type->integer_registers || type->float_registers) &&
        integers <= INTEGER_ARGUMENT_REGISTERS && floats <= FLOAT_ARGUMENT_REGISTERS) {
        value.place =
            type->integer_registers ? CALL_VALUE_IN_INTEGER_REGISTER : CALL_VALUE_IN_FLOAT_REGISTER;
        value.index = type->integer_registers ? places->integer_registers : places->float_registers;
        places->integer_registers = integers;
        places->float_registers = floats;
        return value;
    }

    /* On x86-64 a later, smaller argument may still take the registers that are left. */
    if (IS_ARM64 && type->integer_registers)
        places->integer_registers = INTEGER_ARGUMENT_REGISTERS;
    if (IS_ARM64 && type->float_registers)
        places->float_registers = FLOAT_ARGUMENT_REGISTERS;
    places->stack_words += type->is_aligned_to_16 && places->stack_words % 2;
    value.place = CALL_VALUE_ON_STACK;
    value.index = places->stack_words;
    if (places->stack_words > UINT8_MAX)
        value.kind = CALL_VALUE_NONE;
    places->stack_words += (type->size + 7) / 8;
    return value;
}

/* Readers know a call's events by the first three. */
static bool is_taken(const struct call_signature *signature, const char *name)
{
    bool is_found = !strcmp(name, "addr") || !strcmp(name, "call_site") ||
                    !strcmp(name, CALL_FIELD_BEGAN) || !strcmp(name, CALL_FIELD_RESULT);

    for (uint32_t index = 0; index < signature->argument_count; index++)
        is_found |= strcmp(signature->arguments[index].name, name) == 0;
    return is_found;
}

void signature_add_argument(struct call_signature *signature, struct call_value value,
                            const char *name, unsigned position)
{
    unsigned strings = 0;

    if (!value.kind || signature->argument_count == MOST_CALL_ARGUMENTS)
        return;
    for (uint32_t index = 0; index < signature->argument_count; index++)
        strings += signature->arguments[index].kind == CALL_VALUE_STRING;
    if (value.kind == CALL_VALUE_STRING && strings == MOST_STRING_ARGUMENTS)
        value.kind = CALL_VALUE_POINTER;

    /* The C library's headers call a parameter __path, and a CTF reader would drop one of those. */
    name = name ? name + strspn(name, "_") : "";
    for (size_t at = 0; name[at] && at < sizeof value.name - 1; at++)
        value.name[at] = isascii(name[at]) && isalnum(name[at]) ? name[at] : '_';
    for (unsigned number = position; !isalpha(*value.name) || is_taken(signature, value.name);
         number += MOST_CALL_ARGUMENTS) {
        memset(value.name, 0, sizeof value.name);
        snprintf(value.name, sizeof value.name, "arg%u", number);
    }
    signature->arguments[signature->argument_count++] = value;
}

void signature_set_result(struct call_signature *signature, const struct passed_type *type)
{
    if (type->kind)
        signature->result = (struct call_value){
            CALL_FIELD_RESULT, type->kind, type->size,
            type->float_registers ? CALL_VALUE_IN_FLOAT_REGISTER : CALL_VALUE_IN_INTEGER_REGISTER,
            0};
}
