/* Decodes and moves the instructions of x86-64, with Zydis. */
#include "sources/patch/planner/instruction.h"

#include "sources/patch/planner/x86_64_forms.h"

#include <Zydis/Zydis.h>

enum {
    /* By DWARF's numbers, and then as instructions encode them. */
    FRAME_POINTER = 6,
    STACK_POINTER = 7,
    ENCODED_STACK_POINTER = 4,
    ENCODED_FRAME_POINTER = 5,

    OPCODE_JUMP = 0xe9,
    OPCODE_INDIRECT = 0xff,
    /* A jump differs from a call by this much in its ModRM byte. */
    CALL_TO_JUMP = 0x10,
    SLOT_CALL_SIZE = 6,
};

const unsigned machine_number = EM_X86_64;
const int machine_stack_pointer = STACK_POINTER, machine_call_size = 8;
const uint32_t machine_jump_size = 5;

bool machine_fills_slot(unsigned relocation_type)
{
    return relocation_type == R_X86_64_JUMP_SLOT || relocation_type == R_X86_64_GLOB_DAT;
}

static bool decode(const struct image_range *code, ZydisDecodedInstruction *decoded)
{
    static ZydisDecoder decoder;

    if (!decoder.stack_width) {
        ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
        ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    }
    return ZYAN_SUCCESS(
        ZydisDecoderDecodeInstruction(&decoder, NULL, code->bytes, code->size, decoded));
}

static enum control_flow flow_of(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_NOP:
        return FLOW_NOTHING;
    case ZYDIS_MNEMONIC_CALL:
        return FLOW_CALL;
    case ZYDIS_MNEMONIC_JMP:
        return FLOW_JUMP;
    case ZYDIS_MNEMONIC_RET:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_INT3:
        return FLOW_STOP;
    default:
        return decoded->raw.imm[0].is_relative ? FLOW_BRANCH : FLOW_ON;
    }
}

static bool has_memory_operand(const ZydisDecodedInstruction *decoded)
{
    return decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM && decoded->raw.modrm.mod != 3;
}

static bool is_relative_to_itself(const ZydisDecodedInstruction *decoded)
{
    return has_memory_operand(decoded) && decoded->raw.modrm.mod == 0 &&
           decoded->raw.modrm.rm == ENCODED_FRAME_POINTER;
}

/* The stack or frame pointer, if a plain instruction's memory operand is that plus a constant. */
static int frame_base_of(const ZydisDecodedInstruction *decoded)
{
    const ZydisDecodedInstructionRaw *raw = &decoded->raw;

    if (!has_memory_operand(decoded) || decoded->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY ||
        raw->rex.B)
        return -1;
    if (raw->modrm.rm == ENCODED_FRAME_POINTER && raw->modrm.mod)
        return FRAME_POINTER;
    return raw->modrm.rm == ENCODED_STACK_POINTER && raw->sib.base == ENCODED_STACK_POINTER &&
                   raw->sib.index == ENCODED_STACK_POINTER && !raw->rex.X
               ? STACK_POINTER
               : -1;
}

static struct instruction_form form_of(const ZydisDecodedInstruction *decoded)
{
    const ZydisDecodedInstructionRaw *raw = &decoded->raw;

    return (struct instruction_form){
        .size = decoded->length,
        .flow = flow_of(decoded),
        .frame_base = (int8_t)frame_base_of(decoded),
        .is_pop = decoded->mnemonic == ZYDIS_MNEMONIC_POP,
        /* `lock or $0, (%rsp)` is a barrier. */
        .touches_nothing =
            decoded->mnemonic == ZYDIS_MNEMONIC_OR || decoded->mnemonic == ZYDIS_MNEMONIC_NOP,
        .is_relative_to_itself = is_relative_to_itself(decoded),
        .displacement = {raw->disp.offset, raw->disp.size / 8},
        .distance = {raw->imm[0].offset, raw->imm[0].is_relative ? raw->imm[0].size / 8 : 0},
    };
}

/* In the other encodings, a byte after the head may decide whether the instruction is valid. */
static void remember(const uint8_t *bytes, const ZydisDecodedInstruction *decoded,
                     const struct instruction_form *form)
{
    const ZydisDecodedInstructionRaw *raw = &decoded->raw;

    if (decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY)
        instruction_form_add(bytes,
                             raw->disp.size     ? raw->disp.offset
                             : raw->imm[0].size ? raw->imm[0].offset
                                                : decoded->length,
                             form);
}

/* Only the lower half of a wider one. */
static int32_t read_field(const uint8_t *bytes, struct instruction_field field)
{
    int32_t wide;
    int16_t narrow;

    if (field.size < sizeof narrow)
        return field.size ? (int8_t)bytes[field.at] : 0;
    if (field.size == sizeof narrow) {
        memcpy(&narrow, bytes + field.at, sizeof narrow);
        return narrow;
    }
    memcpy(&wide, bytes + field.at, sizeof wide);
    return wide;
}

static inline struct machine_instruction describe(const struct instruction_form *form,
                                                  const struct image_range *code)
{
    const uint32_t end = code->address + form->size;

    return (struct machine_instruction){
        .size = form->size,
        .flow = form->flow,
        .target = form->distance.size ? end + read_field(code->bytes, form->distance) : 0,
        .operand =
            form->is_relative_to_itself ? end + read_field(code->bytes, form->displacement) : 0,
    };
}

bool machine_decode(const struct image_range *code, const struct frame_top *top,
                    struct machine_instruction *instruction)
{
    const struct instruction_form *form = instruction_form_find(code->bytes, code->size);
    struct instruction_form new_form;

    if (!form || form->size > code->size) {
        ZydisDecodedInstruction decoded;

        if (!decode(code, &decoded))
            return false;
        new_form = form_of(&decoded);
        remember(code->bytes, &decoded, form = &new_form);
    }
    *instruction = describe(form, code);
    if (form->frame_base >= 0) {
        const int32_t displacement = read_field(code->bytes, form->displacement);

        instruction->uses_return_address = form->frame_base == top->base &&
                                           displacement == top->offset - machine_call_size &&
                                           !form->touches_nothing;
        instruction->uses_red_zone = displacement < 0 && form->frame_base == STACK_POINTER;
    }
    if (form->is_pop)
        instruction->uses_return_address =
            top->base == STACK_POINTER && top->offset == machine_call_size;
    return true;
}

uint32_t machine_landing_size(const struct image_range *code)
{
    static const uint8_t endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa};

    return code->size > sizeof endbr64 && memcmp(code->bytes, endbr64, sizeof endbr64) == 0
               ? sizeof endbr64
               : 0;
}

static const uint8_t frame_set_up[] = {0x55, 0x48, 0x89, 0xe5};

static struct image_range rest_after(const struct image_range *code, uint32_t size)
{
    return (struct image_range){code->address + size, code->size - size, code->bytes + size, true};
}

uint32_t machine_bare_prologue_size(const struct image_range *code)
{
    ZydisDecodedInstruction next;

    if (code->size <= sizeof frame_set_up ||
        memcmp(code->bytes, frame_set_up, sizeof frame_set_up) != 0)
        return 0;

    const struct image_range rest = rest_after(code, sizeof frame_set_up);
    if (!decode(&rest, &next))
        return 0;

    const bool saves_argument = frame_base_of(&next) == FRAME_POINTER && !next.raw.imm[0].size;
    return saves_argument || next.mnemonic == ZYDIS_MNEMONIC_PUSH ||
                   next.mnemonic == ZYDIS_MNEMONIC_SUB || next.mnemonic == ZYDIS_MNEMONIC_AND
               ? 0
               : sizeof frame_set_up;
}

struct moved_code {
    struct planned_function *function;
    size_t size, fixup_count; /* either may pass its limit, which spoils the code */
};

static void put(struct moved_code *moved, const uint8_t *bytes, size_t size)
{
    if (moved->size + size <= PATCH_CODE_SIZE)
        memcpy(moved->function->code + moved->size, bytes, size);
    moved->size += size;
}

/* The processor counts from `beyond` bytes after the field. */
static void put_distance(struct moved_code *moved, uint32_t target, int32_t beyond)
{
    if (moved->fixup_count < PATCH_MOST_FIXUPS)
        moved->function->fixups[moved->fixup_count] =
            (struct patch_fixup){target, FIXUP_RELATIVE_32, moved->size};
    moved->fixup_count++;
    put(moved, (const uint8_t *)&(int32_t){-beyond}, sizeof(int32_t));
}

static void put_jump(struct moved_code *moved, uint32_t target)
{
    put(moved, (const uint8_t[]){OPCODE_JUMP}, 1);
    put_distance(moved, target, 0);
}

static void put_copy(struct moved_code *moved, const uint8_t *bytes,
                     const ZydisDecodedInstruction *decoded, uint32_t operand)
{
    const size_t field = decoded->raw.disp.offset, rest = field + sizeof(int32_t);

    if (!is_relative_to_itself(decoded)) {
        put(moved, bytes, decoded->length);
        return;
    }
    put(moved, bytes, field);
    put_distance(moved, operand, decoded->length - rest);
    put(moved, bytes + rest, decoded->length - rest);
}

/*
 * A moved call must return to its old place, where unwinders know it. This pushes by a call and
 * then corrects the address, which keeps the processor's prediction of later returns in step.
 */
static void put_return_address(struct moved_code *moved, uint32_t address)
{
    static const uint8_t call_and_add[] = {
        0xe8, 1,    0,    0,    0, /* call 1f */
        0xcc,                      /* int3 */
        0x48, 0x81, 0x04, 0x24,    /* 1: addq $distance, (%rsp) */
    };
    const int32_t field_end = sizeof call_and_add + sizeof(int32_t);

    put(moved, call_and_add, sizeof call_and_add);
    put_distance(moved, address, (int32_t)machine_jump_size - field_end);
    moved->function->forges_return = true;
}

static bool put_instruction(struct moved_code *moved, const struct image_range *code,
                            const ZydisDecodedInstruction *decoded)
{
    const struct instruction_form form = form_of(decoded);
    const struct machine_instruction instruction = describe(&form, code);
    const ZydisDecodedInstructionRaw *raw = &decoded->raw;
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];

    memcpy(bytes, code->bytes, decoded->length);
    if (instruction.flow == FLOW_BRANCH) {
        /* `loop`, `jrcxz` and `xbegin` have no long form that is as simple. */
        if ((decoded->opcode & 0xf0) != (decoded->opcode_map ? 0x80 : 0x70))
            return false;
        put(moved, (const uint8_t[]){0x0f, 0x80 | (decoded->opcode & 0xf)}, 2);
        put_distance(moved, instruction.target, 0);
        return true;
    }
    if (instruction.flow == FLOW_CALL) {
        put_return_address(moved, code->address + decoded->length);
        bytes[raw->modrm.offset] += CALL_TO_JUMP;
        /* An operand that counts from the stack pointer would now be off. */
        if (!instruction.target && raw->modrm.rm == ENCODED_STACK_POINTER &&
            raw->sib.base == ENCODED_STACK_POINTER && !raw->rex.B)
            return false;
    }
    if (instruction.target)
        put_jump(moved, instruction.target);
    else if (instruction.flow != FLOW_NOTHING)
        put_copy(moved, bytes, decoded, instruction.operand);
    return decoded->mnemonic != ZYDIS_MNEMONIC_INT3;
}

enum patch_refusal machine_move(const struct image_range *code, uint32_t padding,
                                struct planned_function *function, struct planned_site *site)
{
    struct moved_code moved = {.function = function};
    struct image_range rest = rest_after(code, site->is_in_frame ? sizeof frame_set_up : 0);
    const uint32_t start = rest.address;
    bool goes_on = true;

    if (rest.size + padding < machine_jump_size)
        return REFUSAL_TOO_SHORT;
    put(&moved, code->bytes, start - code->address);
    while (goes_on && rest.size && rest.address - start < machine_jump_size) {
        ZydisDecodedInstruction decoded;

        site->moved_offsets[rest.address - start] = moved.size;
        if (!decode(&rest, &decoded) || !put_instruction(&moved, &rest, &decoded))
            return REFUSAL_IMMOVABLE;

        const enum control_flow flow = flow_of(&decoded);
        goes_on = flow != FLOW_CALL && flow != FLOW_JUMP && flow != FLOW_STOP;
        rest = rest_after(&rest, decoded.length);
        /* Something comes back to what follows: the call, or a handler of exceptions. */
        if (rest.address - start < machine_jump_size &&
            (flow == FLOW_CALL || goes_on == !rest.size))
            return REFUSAL_JUMPED_INTO;
    }
    if (goes_on)
        put_jump(&moved, rest.address);
    return moved.size <= PATCH_CODE_SIZE && moved.fixup_count <= PATCH_MOST_FIXUPS
               ? REFUSAL_NONE
               : REFUSAL_IMMOVABLE;
}

uint32_t machine_slot_used(const struct image_range *code,
                           const struct machine_instruction *instruction, struct planned_site *site)
{
    site->is_call = instruction->flow == FLOW_CALL;
    site->size = site->is_call ? SLOT_CALL_SIZE : machine_jump_size;
    if (instruction->flow == FLOW_JUMP || (site->is_call && code->bytes[0] == OPCODE_INDIRECT))
        return instruction->operand;
    return 0;
}

void machine_reach_import(const struct planned_site *site, struct planned_function *function)
{
    struct moved_code moved = {.function = function};

    (void)site;
    put(&moved, (const uint8_t[]){OPCODE_INDIRECT, 0x25}, 2);
    put_distance(&moved, function->address, 0);
}
