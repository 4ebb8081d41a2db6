/* The formats are those of DWARF 4, section 6.4, and of the Linux Standard Base's .eh_frame. */
#include "sources/patch/planner/frames.h"

#include "sources/patch/planner/instruction.h"

#include <dwarf.h>

enum {
    INDEX_HEADER_SIZE = 12,
    INDEX_ROW_SIZE = 8,
    MOST_REMEMBERED_TOPS = 16,
    OPERAND_MASK = 0x3f,
};

/* Reading past the end gives zeros. */
struct entry_bytes {
    const uint8_t *at, *end;
};

struct top_finder {
    uint64_t code_factor, return_register;
    int64_t data_factor;
    uint8_t address_encoding;
    bool has_extras, is_signal;
    uint32_t first_address;
    struct frame_top top;
    bool starts_stack, starts_in_frame;
    frame_top_vector *tops;
};

static uint64_t take(struct entry_bytes *bytes, size_t size)
{
    uint64_t value = 0;

    for (size_t index = 0; index < size && bytes->at < bytes->end; index++)
        value |= (uint64_t)*bytes->at++ << 8 * index;
    return value;
}

static uint64_t take_leb128(struct entry_bytes *bytes, bool is_signed)
{
    uint64_t value = 0, byte = 0x80;
    unsigned shift = 0;

    for (; byte & 0x80 && shift < 64; shift += 7)
        value |= ((byte = take(bytes, 1)) & 0x7f) << shift;
    return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

static void skip_block(struct entry_bytes *bytes)
{
    const uint64_t size = take_leb128(bytes, false);

    bytes->at = size < (size_t)(bytes->end - bytes->at) ? bytes->at + size : bytes->end;
}

static uint64_t take_encoded(struct entry_bytes *bytes, uint8_t encoding)
{
    const unsigned format = encoding & 7;

    if (format == DW_EH_PE_uleb128)
        return take_leb128(bytes, false);
    return take(bytes, format == DW_EH_PE_udata2 ? 2 : format == DW_EH_PE_udata4 ? 4 : 8);
}

static struct entry_bytes entry_at(const struct elf_image *image, uint64_t address)
{
    const uint8_t *start = image_bytes(image, address, 4);
    const uint64_t size = start ? take(&(struct entry_bytes){start, start + 4}, 4) : 0;

    if (!size || !image_bytes(image, address, 4 + size))
        return (struct entry_bytes){0};
    return (struct entry_bytes){start + 4, start + 4 + size};
}

static void note_rule(struct top_finder *finder, uint64_t number, bool is_undefined)
{
    if (finder->top.address != finder->first_address)
        return;
    if (number == finder->return_register && is_undefined)
        finder->starts_stack = true;
    else if (number != finder->return_register || !machine_call_size)
        finder->starts_in_frame = true;
}

static void advance(struct top_finder *finder, uint64_t steps)
{
    const struct frame_top *top = &finder->top;

    if (steps && top->address == finder->first_address)
        finder->starts_in_frame |=
            top->base != machine_stack_pointer || top->offset != machine_call_size;
    if (finder->tops)
        *VECTOR_ADD(finder->tops) = *top;
    finder->top.address += steps * finder->code_factor;
}

static bool run_register_rule(struct top_finder *finder, uint8_t code, struct entry_bytes *bytes)
{
    const uint64_t number = take_leb128(bytes, false);

    switch (code) {
    case DW_CFA_restore_extended:
    case DW_CFA_same_value:
    case DW_CFA_GNU_args_size:
        return true;
    case DW_CFA_undefined:
        break;
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
    case DW_CFA_register:
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
    case DW_CFA_GNU_negative_offset_extended:
        take_leb128(bytes, false);
        break;
    case DW_CFA_expression:
    case DW_CFA_val_expression:
        skip_block(bytes);
        break;
    default:
        return false;
    }
    note_rule(finder, number, code == DW_CFA_undefined);
    return true;
}

static bool run(struct top_finder *finder, struct entry_bytes bytes)
{
    struct frame_top remembered[MOST_REMEMBERED_TOPS], *top = &finder->top;
    size_t depth = 0;

    while (bytes.at < bytes.end && (finder->tops || top->address == finder->first_address)) {
        const uint8_t byte = *bytes.at++, code = byte & ~OPERAND_MASK ?: byte;

        switch (code) {
        case DW_CFA_nop:
        case DW_CFA_restore:
        case DW_CFA_AARCH64_negate_ra_state:
            break;
        case DW_CFA_advance_loc:
            advance(finder, byte & OPERAND_MASK);
            break;
        case DW_CFA_advance_loc1:
        case DW_CFA_advance_loc2:
        case DW_CFA_advance_loc4:
            advance(finder, take(&bytes, 1 << (code - DW_CFA_advance_loc1)));
            break;
        case DW_CFA_offset:
            take_leb128(&bytes, false);
            note_rule(finder, byte & OPERAND_MASK, false);
            break;
        case DW_CFA_remember_state:
            if (depth == MOST_REMEMBERED_TOPS)
                return false;
            remembered[depth++] = *top;
            break;
        case DW_CFA_restore_state:
            if (!depth--)
                return false;
            *top =
                (struct frame_top){top->address, remembered[depth].base, remembered[depth].offset};
            break;
        case DW_CFA_def_cfa_register:
            top->base = (int)take_leb128(&bytes, false);
            break;
        case DW_CFA_def_cfa:
            top->base = (int)take_leb128(&bytes, false);
            __attribute__((fallthrough));
        case DW_CFA_def_cfa_offset:
            top->offset = take_leb128(&bytes, false);
            break;
        case DW_CFA_def_cfa_sf:
            top->base = (int)take_leb128(&bytes, false);
            __attribute__((fallthrough));
        case DW_CFA_def_cfa_offset_sf:
            top->offset = take_leb128(&bytes, true) * finder->data_factor;
            break;
        case DW_CFA_def_cfa_expression:
            top->base = -1;
            skip_block(&bytes);
            break;
        default:
            if (!run_register_rule(finder, code, &bytes))
                return false;
        }
    }
    return true;
}

/* Runs the entry that holds what many functions have in common. */
static bool run_common_entry(struct top_finder *finder, struct entry_bytes bytes)
{
    if (take(&bytes, 4) != 0 || !take(&bytes, 1))
        return false;

    const char *letters = (const char *)bytes.at;
    while (take(&bytes, 1))
        continue;
    finder->code_factor = take_leb128(&bytes, false);
    finder->data_factor = take_leb128(&bytes, true);
    finder->return_register = take(&bytes, 1);
    if (bytes.at == bytes.end)
        return false;

    struct entry_bytes extras = bytes;
    if ((finder->has_extras = *letters == 'z')) {
        take_leb128(&extras, false);
        skip_block(&bytes);
    }
    for (; *letters; letters++) {
        const uint8_t encoding = strchr("RPL", *letters) ? take(&extras, 1) : 0;

        finder->is_signal |= *letters == 'S';
        if (*letters == 'R')
            finder->address_encoding = encoding;
        else if (*letters == 'P')
            take_encoded(&extras, encoding);
    }
    return run(finder, bytes);
}

size_t frames_count(const struct elf_image *image)
{
    static const uint8_t usual[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                    DW_EH_PE_datarel | DW_EH_PE_sdata4};
    const uint8_t *header = image_bytes(image, image->frame_index, INDEX_HEADER_SIZE);

    if (!header || memcmp(header, usual, sizeof usual) != 0)
        return 0;

    const size_t count = take(&(struct entry_bytes){header + 8, header + INDEX_HEADER_SIZE}, 4);
    return image_bytes(image, image->frame_index, INDEX_HEADER_SIZE + count * INDEX_ROW_SIZE)
               ? count
               : 0;
}

bool frames_read(const struct elf_image *image, size_t index, struct described_code *code,
                 frame_top_vector *tops)
{
    const uint8_t *row =
        image_bytes(image, image->frame_index + INDEX_HEADER_SIZE + index * INDEX_ROW_SIZE, 0);
    struct entry_bytes bytes = {row, row + INDEX_ROW_SIZE};

    code->address = image->frame_index + take(&bytes, 4);

    const uint32_t place = image->frame_index + take(&bytes, 4);
    struct top_finder finder = {
        .first_address = code->address, .top = {.address = code->address}, .tops = tops};

    bytes = entry_at(image, place);
    if (!run_common_entry(&finder, entry_at(image, place + 4 - take(&bytes, 4))))
        return false;
    take_encoded(&bytes, finder.address_encoding);
    code->size = take_encoded(&bytes, finder.address_encoding);
    if (finder.has_extras)
        skip_block(&bytes);
    if (!run(&finder, bytes))
        return false;
    advance(&finder, 1);
    code->start = finder.starts_stack || finder.is_signal ? START_OF_STACK
                  : finder.starts_in_frame                ? START_IN_FRAME
                                                          : START_CALLED;
    return code->size && image_bytes(image, code->address, code->size);
}
