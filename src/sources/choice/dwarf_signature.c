#include "sources/choice/dwarf_signature.h"

#include "sources/choice/dwarf_types.h"

#include <dwarf.h>

#define NO_VALUE ((struct call_value){.kind = CALL_VALUE_NONE})

enum {
    MOST_PARAMETERS = 64,
    FIRST_FLOAT_REGISTER = IS_ARM64 ? 64 : 17,
};

struct parameter {
    const char *name;
    struct call_value by_convention, by_location; /* each with no kind if it is not known */
};

struct parameter_list {
    struct parameter items[MOST_PARAMETERS];
    unsigned count;
    bool is_conventional;
};

static bool place_in_register(uint64_t number, struct call_value *value)
{
    /* DWARF's numbers for rdi, rsi, rdx, rcx, r8 and r9. */
    static const uint8_t x86_numbers[] = {5, 4, 1, 2, 8, 9, 0, 0};
    const bool is_float = value->kind == CALL_VALUE_FLOAT;

    value->place = is_float ? CALL_VALUE_IN_FLOAT_REGISTER : CALL_VALUE_IN_INTEGER_REGISTER;
    for (unsigned index = 0;
         index < (is_float ? FLOAT_ARGUMENT_REGISTERS : INTEGER_ARGUMENT_REGISTERS); index++) {
        value->index = index;
        if (number == (is_float   ? FIRST_FLOAT_REGISTER + index
                       : IS_ARM64 ? index
                                  : x86_numbers[index]))
            return true;
    }
    return false;
}

/* Where the compiler says that a parameter is at the first instruction, if that is a register. */
static struct call_value locate(Dwarf_Die *parameter, Dwarf_Addr entry,
                                const struct passed_type *type)
{
    struct call_value value = {.kind = type->kind, .size = type->size};
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t count;

    if (!entry || !dwarf_attr(parameter, DW_AT_location, &attribute) ||
        dwarf_getlocation_addr(&attribute, entry, &operations, &count, 1) != 1 || count != 1)
        return NO_VALUE;

    const bool is_short = operations->atom >= DW_OP_reg0 && operations->atom <= DW_OP_reg31;
    if ((!is_short && operations->atom != DW_OP_regx) ||
        !place_in_register(is_short ? (uint64_t)operations->atom - DW_OP_reg0 : operations->number,
                           &value))
        return NO_VALUE;
    return value;
}

static int language_of(Dwarf_Die *die)
{
    Dwarf_Die unit;

    return dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
}

struct parameter_reading {
    Dwarf_Addr entry;
    bool is_rust, is_local;
    bool knows_places; /* by the convention, of the parameters from here on */
    struct argument_places places;
};

static void read_parameters(Dwarf_Die *parent, struct parameter_reading *reading,
                            struct parameter_list *list)
{
    Dwarf_Attribute attribute;
    Dwarf_Die child;

    for (int status = dwarf_child(parent, &child); status == 0 && list->count < MOST_PARAMETERS;
         status = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack &&
            dwarf_tag(parent) == DW_TAG_subprogram)
            read_parameters(&child, reading, list);
        if (dwarf_tag(&child) != DW_TAG_formal_parameter)
            continue;

        const struct dwarf_type type = dwarf_type_of(&child);
        struct parameter *parameter = &list->items[list->count++];

        reading->knows_places &= type.is_known && !(type.is_aggregate && reading->is_rust);
        *parameter = (struct parameter){
            dwarf_formstring(dwarf_attr_integrate(&child, DW_AT_name, &attribute)),
            reading->knows_places ? place_argument(&reading->places, &type.passed) : NO_VALUE,
            locate(&child, reading->entry, &type.passed),
        };
        /* Callers need not pass an unused one, and a local function may have lost its place too. */
        if (reading->entry && !dwarf_hasattr(&child, DW_AT_location)) {
            parameter->by_convention = NO_VALUE;
            list->is_conventional &= !reading->is_local;
        }
        if (reading->is_local && parameter->by_convention.kind && parameter->by_location.kind &&
            (parameter->by_convention.place != parameter->by_location.place ||
             parameter->by_convention.index != parameter->by_location.index))
            list->is_conventional = false;
    }
}

bool dwarf_signature(Dwarf_Die *function, Dwarf_Addr entry, bool is_clone,
                     struct call_signature *signature)
{
    const struct dwarf_type result = dwarf_type_of(function);
    const bool is_rust = language_of(function) == DW_LANG_Rust;
    Dwarf_Attribute attribute;
    Dwarf_Word convention = DW_CC_normal;

    dwarf_formudata(dwarf_attr_integrate(function, DW_AT_calling_convention, &attribute),
                    &convention);

    struct parameter_list list = {.is_conventional = !is_clone && convention == DW_CC_normal};
    struct parameter_reading reading = {
        .entry = entry,
        .is_rust = is_rust,
        .is_local = entry && (is_rust || !dwarf_hasattr_integrate(function, DW_AT_external)),
        /* On arm64, the address for a result in memory has a register of its own. */
        .knows_places = IS_ARM64 || (result.is_known && !(result.is_aggregate && is_rust)),
        .places.integer_registers = !IS_ARM64 && result.is_returned_in_memory,
    };

    read_parameters(function, &reading, &list);
    for (unsigned index = 0; index < list.count; index++) {
        const struct parameter *parameter = &list.items[index];
        const bool trusts_convention = list.is_conventional && parameter->by_convention.kind;

        signature_add_argument(
            signature, trusts_convention ? parameter->by_convention : parameter->by_location,
            parameter->name, index + 1);
    }
    /* A clone may have been relieved of a result that nobody used. */
    if (!is_clone && convention == DW_CC_normal)
        signature_set_result(signature, &result.passed);
    return signature->argument_count || signature->result.kind;
}
