/* Classifies and moves the instructions of arm64, by the encodings in Arm's reference manual. */
#include "sources/patch/planner/instruction.h"

enum {
    WORD = 4,
    REGISTER_MASK = 31,
};

#define NOP 0xd503201fU
#define BRANCH 0x14000000U
#define LOAD_LITERAL 0x58000000U
/* Every stub's code starts with this: `ldr x16, [sp], #16`. */
#define RESTORE_SCRATCH 0xf84107f0U

const unsigned machine_number = EM_AARCH64;
const int machine_stack_pointer = 31, machine_call_size = 0;
const uint32_t machine_jump_size = WORD;

bool machine_fills_slot(unsigned relocation_type)
{
    return relocation_type == R_AARCH64_JUMP_SLOT;
}

static uint32_t word_at(const uint8_t *bytes)
{
    uint32_t word;

    memcpy(&word, bytes, sizeof word);
    return word;
}

static int32_t signed_field(uint32_t word, unsigned lowest, unsigned width)
{
    return (int32_t)(word << (32 - lowest - width)) >> (32 - width);
}

/* The width of the distance in `b.cond`, `cbz`, `tbz` and their opposites, or 0. */
static unsigned branch_width(uint32_t word)
{
    if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000)
        return 19;
    return (word & 0x7e000000) == 0x36000000 ? 14 : 0;
}

static bool computes_address(uint32_t word)
{
    return (word & 0x1f000000) == 0x10000000;
}

/* Of `adr` or `adrp`. A module's first segment starts on a page. */
static uint32_t address_computed(uint32_t word, uint32_t address)
{
    const uint32_t distance = (uint32_t)signed_field(word, 5, 19) << 2 | (word >> 29 & 3);

    return word >> 31 ? (address & ~0xfffU) + (distance << 12) : address + distance;
}

static bool loads_literal(uint32_t word)
{
    return (word & 0x3b000000) == 0x18000000;
}

bool machine_decode(const struct image_range *code, const struct frame_top *top,
                    struct machine_instruction *instruction)
{
    (void)top;
    if (code->size < WORD || code->address % WORD)
        return false;

    const uint32_t word = word_at(code->bytes);
    *instruction = (struct machine_instruction){
        .size = WORD,
        /* `xpaclri`, `xpaci x30` and `mov xN, x30` */
        .uses_return_address =
            word == 0xd50320ff || word == 0xdac143fe || (word & ~REGISTER_MASK) == 0xaa1e03e0,
        .uses_scalable_vectors = (word & 0x1e000000) == 0x04000000,
    };
    if ((word & 0x7c000000) == BRANCH) {
        instruction->flow = word >> 31 ? FLOW_CALL : FLOW_JUMP;
        instruction->target = code->address + signed_field(word, 0, 26) * WORD;
    } else if (branch_width(word)) {
        instruction->flow = FLOW_BRANCH;
        instruction->target = code->address + signed_field(word, 5, branch_width(word)) * WORD;
    } else if ((word & 0xfe000000) == 0xd6000000) {
        instruction->flow =
            (enum control_flow[]){FLOW_JUMP, FLOW_CALL, FLOW_STOP, FLOW_STOP}[word >> 21 & 3];
    } else if (word == NOP) {
        instruction->flow = FLOW_NOTHING;
    }
    return true;
}

uint32_t machine_landing_size(const struct image_range *code)
{
    return code->size > WORD && (word_at(code->bytes) & 0xffffff3f) == 0xd503241f ? WORD : 0;
}

uint32_t machine_bare_prologue_size(const struct image_range *code)
{
    (void)code;
    return 0;
}

struct moved_words {
    struct planned_function *function;
    size_t count, fixup_count;
};

static void put(struct moved_words *moved, uint32_t word)
{
    memcpy(moved->function->code + WORD * moved->count++, &word, sizeof word);
}

static void put_fixup(struct moved_words *moved, enum fixup_kind kind, uint32_t target, size_t at)
{
    moved->function->fixups[moved->fixup_count++] = (struct patch_fixup){target, kind, at};
}

static void put_branch(struct moved_words *moved, uint32_t target)
{
    put_fixup(moved, FIXUP_BRANCH_26, target, WORD * moved->count);
    put(moved, BRANCH);
}

/* From the last bytes of the code. */
static void put_address(struct moved_words *moved, uint32_t number, uint32_t address)
{
    const size_t at = PATCH_CODE_SIZE - sizeof(uint64_t);

    put_fixup(moved, FIXUP_ABSOLUTE_64, address, at);
    put(moved, LOAD_LITERAL | (at / WORD - moved->count) << 5 | number);
}

enum patch_refusal machine_move(const struct image_range *code, uint32_t padding,
                                struct planned_function *function, struct planned_site *site)
{
    struct moved_words moved = {.function = function};
    struct machine_instruction instruction;

    (void)padding, (void)site;
    if (!machine_decode(code, NULL, &instruction))
        return REFUSAL_TOO_SHORT;

    const uint32_t word = word_at(code->bytes);
    if (instruction.flow == FLOW_CALL || loads_literal(word))
        return REFUSAL_IMMOVABLE;
    put(&moved, RESTORE_SCRATCH);
    if (instruction.flow == FLOW_BRANCH) {
        const uint32_t distance_mask = ((1U << branch_width(word)) - 1) << 5;

        /* If it is taken, it skips the branch back. */
        put(&moved, (word & ~distance_mask) | 2 << 5);
    } else if (computes_address(word)) {
        put_address(&moved, word & REGISTER_MASK, address_computed(word, code->address));
    } else if (!instruction.target) {
        put(&moved, word);
    }
    if (instruction.flow != FLOW_JUMP)
        put_branch(&moved, code->address + WORD);
    if (instruction.target)
        put_branch(&moved, instruction.target);
    return REFUSAL_NONE;
}

/* An entry of the linkage table starts with `adrp x16, page` and `ldr x17, [x16, #offset]`. */
uint32_t machine_slot_used(const struct image_range *code,
                           const struct machine_instruction *instruction, struct planned_site *site)
{
    (void)instruction;
    if (code->size < 2 * WORD)
        return 0;

    const uint32_t first = word_at(code->bytes), second = word_at(code->bytes + WORD);
    if ((first & 0x9f00001f) != 0x90000010 || (second & 0xffc003ff) != 0xf9400211)
        return 0;
    site->size = WORD;
    return address_computed(first, code->address) + (second >> 10 & 0xfff) * sizeof(uint64_t);
}

void machine_reach_import(const struct planned_site *site, struct planned_function *function)
{
    machine_move(&(struct image_range){site->address, WORD, site->old_bytes, true}, 0, function,
                 NULL);
}
