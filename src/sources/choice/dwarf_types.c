#include "sources/choice/dwarf_types.h"

#include <dwarf.h>
#include <string.h>

enum {
    MOST_NESTING = 32,
    MOST_IN_REGISTERS = 16,
    /* arm64 passes so many floats of one size in a register each. */
    MOST_ALIKE_FLOATS = 4,
};

/* What the scalars that make up an aggregate are like. */
struct aggregate_parts {
    unsigned integer_words, used_words; /* a bit for each of the first two */
    uint64_t count, float_size;
    bool is_mixed; /* they are not all floats of one size */
    bool has_long_double, is_aligned_to_16, is_unknown;
    bool is_copied_by_code; /* so C++ passes its address */
};

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name, Dwarf_Word otherwise)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;

    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) ? otherwise
                                                                                 : number;
}

/* Without typedefs and qualifiers. False for void. */
static bool find_type(Dwarf_Die *typed, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;

    if (!dwarf_formref_die(dwarf_attr_integrate(typed, DW_AT_type, &attribute), type) ||
        dwarf_peel_type(type, type) != 0)
        return false;
    dwarf_formref_die(dwarf_attr(type, DW_AT_signature, &attribute), type);
    return true;
}

static bool is_record(int tag)
{
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static bool is_reference(int tag)
{
    return tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type;
}

/* Whether a member function is a destructor, or a constructor that copies or moves. */
static bool copies_or_destroys(Dwarf_Die *record, Dwarf_Die *function)
{
    const char *name = dwarf_diename(function) ?: "", *own = dwarf_diename(record) ?: "";
    Dwarf_Die parameter, type, referred;
    unsigned count = 0;
    bool takes_own = false;

    if (*name == '~')
        return true;
    if (strlen(name) != strcspn(own, "<") || strncmp(name, own, strlen(name)) != 0)
        return false;
    for (int status = dwarf_child(function, &parameter); status == 0;
         status = dwarf_siblingof(&parameter, &parameter)) {
        if (dwarf_tag(&parameter) == DW_TAG_formal_parameter && ++count == 2)
            takes_own = find_type(&parameter, &type) && is_reference(dwarf_tag(&type)) &&
                        find_type(&type, &referred) && referred.addr == record->addr;
    }
    return takes_own && count == 2;
}

static void add_scalar(struct aggregate_parts *parts, uint64_t offset, uint64_t size, bool is_float)
{
    for (uint64_t word = offset / 8; word < 2 && word * 8 < offset + size; word++) {
        parts->used_words |= 1U << word;
        parts->integer_words |= (unsigned)!is_float << word;
    }
    parts->is_mixed |= !is_float || (parts->count && parts->float_size != size);
    parts->has_long_double |= is_float && size == 16;
    parts->is_aligned_to_16 |= size == 16;
    /* A packed structure goes to memory on x86-64, but a bit-field's type may only seem packed. */
    parts->is_unknown |= !IS_ARM64 && size && offset % size;
    parts->float_size = size;
    parts->count++;
}

static void add_parts(struct aggregate_parts *parts, Dwarf_Die *type, uint64_t offset, int nesting);

static void add_members(struct aggregate_parts *parts, Dwarf_Die *record, uint64_t offset,
                        int nesting)
{
    const Dwarf_Word convention = number_of(record, DW_AT_calling_convention, 0);
    Dwarf_Die member, type;

    parts->is_copied_by_code |= convention == DW_CC_pass_by_reference;
    parts->is_unknown |= dwarf_hasattr(record, DW_AT_declaration);
    for (int status = dwarf_child(record, &member); status == 0;
         status = dwarf_siblingof(&member, &member)) {
        const int tag = dwarf_tag(&member);

        /* Unlike clang, gcc does not say how a class is passed. */
        if (!convention &&
            (number_of(&member, DW_AT_virtuality, 0) ||
             (tag == DW_TAG_subprogram && !dwarf_hasattr(&member, DW_AT_artificial) &&
              !dwarf_hasattr(&member, DW_AT_deleted) &&
              number_of(&member, DW_AT_defaulted, 0) != DW_DEFAULTED_in_class &&
              copies_or_destroys(record, &member))))
            parts->is_copied_by_code = true;
        if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
            dwarf_hasattr(&member, DW_AT_declaration) || !find_type(&member, &type))
            continue;

        const uint64_t at = offset + number_of(&member, DW_AT_data_member_location, 0);
        if (dwarf_hasattr(&member, DW_AT_bit_size))
            add_scalar(parts, at + number_of(&member, DW_AT_data_bit_offset, 0) / 8, 1, false);
        else
            add_parts(parts, &type, at, nesting + 1);
    }
}

static void add_parts(struct aggregate_parts *parts, Dwarf_Die *type, uint64_t offset, int nesting)
{
    const Dwarf_Word encoding = number_of(type, DW_AT_encoding, 0);
    Dwarf_Word size = sizeof(void *), element_size;
    Dwarf_Die element;

    dwarf_aggregate_size(type, &size);
    if (nesting > MOST_NESTING || dwarf_hasattr(type, DW_AT_GNU_vector) ||
        dwarf_tag(type) == DW_TAG_ptr_to_member_type) {
        parts->is_unknown = true;
    } else if (is_record(dwarf_tag(type))) {
        add_members(parts, type, offset, nesting);
    } else if (dwarf_tag(type) == DW_TAG_array_type) {
        if (!find_type(type, &element) || dwarf_aggregate_size(&element, &element_size) != 0)
            return;
        /* What lies further in changes nothing: the aggregate is too large for registers. */
        for (uint64_t at = 0;
             element_size && at < size && (!at || offset + at < 16 * MOST_ALIKE_FLOATS);
             at += element_size)
            add_parts(parts, &element, offset + at, nesting + 1);
    } else if (encoding == DW_ATE_complex_float) {
        add_scalar(parts, offset, size / 2, true);
        add_scalar(parts, offset + size / 2, size / 2, true);
    } else {
        add_scalar(parts, offset, size, encoding == DW_ATE_float);
    }
}

static struct dwarf_type aggregate_type(Dwarf_Die *type)
{
    struct aggregate_parts parts = {0};
    Dwarf_Word size = 0;

    add_parts(&parts, type, 0, 0);
    parts.is_unknown |= dwarf_aggregate_size(type, &size) != 0;

    struct dwarf_type result = {{.size = size, .is_aligned_to_16 = parts.is_aligned_to_16},
                                .is_known = !parts.is_unknown,
                                /* Rust passes a slice, such as a `&str`, as C would. */
                                .is_aggregate = *(dwarf_diename(type) ?: "") != '&'};
    const bool are_alike_floats =
        IS_ARM64 && parts.count && !parts.is_mixed && size <= MOST_ALIKE_FLOATS * parts.float_size;
    if (parts.is_copied_by_code || (IS_ARM64 && size > MOST_IN_REGISTERS && !are_alike_floats)) {
        result.passed = scalar_type(CALL_VALUE_NONE, sizeof(void *));
        result.is_known = result.is_returned_in_memory = true;
    } else if (are_alike_floats) {
        result.passed.float_registers = size / parts.float_size;
    } else if (IS_ARM64) {
        result.passed.integer_registers = (size + 7) / 8;
    } else if (size > MOST_IN_REGISTERS || parts.has_long_double) {
        result.is_returned_in_memory = size > MOST_IN_REGISTERS && is_record(dwarf_tag(type));
    } else {
        result.passed.integer_registers = __builtin_popcount(parts.integer_words);
        result.passed.float_registers = __builtin_popcount(parts.used_words & ~parts.integer_words);
        result.passed.size = parts.count ? size : 0;
    }
    return result;
}

static bool points_to_text(Dwarf_Die *pointer)
{
    Dwarf_Die target;

    return find_type(pointer, &target) && dwarf_tag(&target) == DW_TAG_base_type &&
           dwarf_bytesize(&target) == 1 && strcmp(dwarf_diename(&target) ?: "", "char") == 0;
}

static enum call_value_kind kind_of_number(Dwarf_Die *type)
{
    Dwarf_Die underlying;

    if (dwarf_tag(type) == DW_TAG_enumeration_type && find_type(type, &underlying))
        type = &underlying;
    switch (number_of(type, DW_AT_encoding, DW_ATE_signed)) {
    case DW_ATE_boolean:
        return dwarf_bytesize(type) == 1 ? CALL_VALUE_BOOL : CALL_VALUE_UNSIGNED;
    case DW_ATE_float:
        return dwarf_bytesize(type) >= 4 ? CALL_VALUE_FLOAT : CALL_VALUE_NONE;
    case DW_ATE_signed:
    case DW_ATE_signed_char:
        return CALL_VALUE_SIGNED;
    case DW_ATE_unsigned:
    case DW_ATE_unsigned_char:
    case DW_ATE_UTF:
        return CALL_VALUE_UNSIGNED;
    default:
        return CALL_VALUE_NONE;
    }
}

struct dwarf_type dwarf_type_of(Dwarf_Die *typed)
{
    Dwarf_Die type;

    if (!find_type(typed, &type))
        return (struct dwarf_type){.is_known = true};

    const int tag = dwarf_tag(&type), size = dwarf_bytesize(&type);
    if (tag == DW_TAG_pointer_type || is_reference(tag) || tag == DW_TAG_unspecified_type) {
        const bool is_text = tag == DW_TAG_pointer_type && points_to_text(&type);

        return (struct dwarf_type){scalar_type(is_text ? CALL_VALUE_STRING : CALL_VALUE_POINTER, 8),
                                   .is_known = true};
    }
    if ((tag == DW_TAG_base_type || tag == DW_TAG_enumeration_type) && kind_of_number(&type) &&
        (size == 1 || size == 2 || size == 4 || size == 8))
        return (struct dwarf_type){scalar_type(kind_of_number(&type), size), .is_known = true};
    return aggregate_type(&type);
}
