/* The formats are those of DWARF 4, section 6.4, and of the Linux Standard Base's .eh_frame. */
#include "sources/preload/frame_rule.h"

#include <stddef.h>
#include <string.h>

#if defined(__x86_64__)
#define FRAME_POINTER 6
#define STACK_POINTER 7
#elif defined(__aarch64__)
#define FRAME_POINTER 29
#define STACK_POINTER 31
#else
#define FRAME_POINTER (UINT64_MAX - 1)
#define STACK_POINTER UINT64_MAX
#endif

enum {
    ENCODED_UNSIGNED_4 = 0x03,
    ENCODED_SIGNED_4 = 0x0b,
    ENCODED_FROM_HERE = 0x10,
    ENCODED_FROM_INDEX = 0x30,
    ENCODED_INDIRECT = 0x80,
    MOST_REMEMBERED = 4,
};

enum instruction {
    NOTHING = 0x00,
    ADVANCE_1 = 0x02,
    ADVANCE_2 = 0x03,
    ADVANCE_4 = 0x04,
    SAVED_EXTENDED = 0x05,
    RESTORED_EXTENDED = 0x06,
    REMEMBER = 0x0a,
    RECALL = 0x0b,
    DEFINE_TOP = 0x0c,
    DEFINE_TOP_REGISTER = 0x0d,
    DEFINE_TOP_OFFSET = 0x0e,
    ARGUMENTS_SIZE = 0x2e,
    /* These three have an operand in their low six bits. */
    ADVANCE = 0x40,
    SAVED = 0x80,
    RESTORED = 0xc0,
};

struct frame_machine {
    uint64_t code_factor, return_register;
    int64_t data_factor;
    uintptr_t location, goal;
    struct frame_rule rule, initial;
};

#define READ_AS(type, at)                      \
    ({                                         \
        type value_;                           \
        memcpy(&value_, *(at), sizeof value_); \
        *(at) += sizeof value_;                \
        value_;                                \
    })

static uint64_t read_leb128(const uint8_t **at, bool is_signed)
{
    uint64_t value = 0;

    for (unsigned shift = 0; shift < 57; shift += 7) {
        const uint8_t byte = *(*at)++;

        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed && byte & 0x40 ? value | UINT64_MAX << (shift + 7) : value;
    }
    return value;
}

static void set_saved(struct frame_machine *machine, uint64_t number, const uint8_t **at)
{
    const uint64_t depth = -(read_leb128(at, false) * machine->data_factor);

    if (number == FRAME_POINTER)
        machine->rule.frame_pointer = depth;
    else if (number == machine->return_register)
        machine->rule.return_address = depth;
}

static void set_restored(struct frame_machine *machine, uint64_t number)
{
    if (number == FRAME_POINTER)
        machine->rule.frame_pointer = machine->initial.frame_pointer;
    else if (number == machine->return_register)
        machine->rule.return_address = machine->initial.return_address;
}

static bool run(struct frame_machine *machine, const uint8_t *at, const uint8_t *end)
{
    struct frame_rule remembered[MOST_REMEMBERED];
    size_t depth = 0;

    while (at < end && machine->location <= machine->goal) {
        const uint8_t byte = *at++, operand = byte & 0x3f;
        uint64_t steps = 0, number;

        switch (byte & 0xc0 ?: byte) {
        case NOTHING:
            break;
        case ADVANCE:
            steps = operand;
            break;
        case ADVANCE_1:
            steps = *at++;
            break;
        case ADVANCE_2:
            steps = READ_AS(uint16_t, &at);
            break;
        case ADVANCE_4:
            steps = READ_AS(uint32_t, &at);
            break;
        case SAVED:
        case SAVED_EXTENDED:
            set_saved(machine, byte & 0xc0 ? operand : read_leb128(&at, false), &at);
            break;
        case RESTORED:
        case RESTORED_EXTENDED:
            set_restored(machine, byte & 0xc0 ? operand : read_leb128(&at, false));
            break;
        case REMEMBER:
            if (depth == MOST_REMEMBERED)
                return false;
            remembered[depth++] = machine->rule;
            break;
        case RECALL:
            if (!depth)
                return false;
            machine->rule = remembered[--depth];
            break;
        case DEFINE_TOP:
        case DEFINE_TOP_REGISTER:
            number = read_leb128(&at, false);
            if (number != FRAME_POINTER && number != STACK_POINTER)
                return false;
            machine->rule.from_frame_pointer = number == FRAME_POINTER;
            if (byte == DEFINE_TOP)
                machine->rule.top = read_leb128(&at, false);
            break;
        case DEFINE_TOP_OFFSET:
            machine->rule.top = read_leb128(&at, false);
            break;
        case ARGUMENTS_SIZE:
            read_leb128(&at, false);
            break;
        default:
            return false;
        }
        machine->location += steps * machine->code_factor;
    }
    return true;
}

/* Runs the entry that holds what many functions have in common. */
static bool run_common_entry(struct frame_machine *machine, const uint8_t *at)
{
    const uint32_t length = READ_AS(uint32_t, &at);
    const uint8_t *const end = at + length, version = at[4];
    const char *letters = (const char *)at + 5;
    bool has_usual_addresses = false;

    if (version != 1 || *letters != 'z')
        return false;
    at = (const uint8_t *)letters + strlen(letters) + 1;
    machine->code_factor = read_leb128(&at, false);
    machine->data_factor = read_leb128(&at, true);
    machine->return_register = *at++;
    read_leb128(&at, false);
    while (*++letters) {
        const bool is_usual = (*at++ & ~ENCODED_INDIRECT) == (ENCODED_FROM_HERE | ENCODED_SIGNED_4);

        if (*letters == 'R')
            has_usual_addresses = is_usual;
        else if (*letters == 'P' &&
                 ((at[-1] & 0xf) == ENCODED_SIGNED_4 || (at[-1] & 0xf) == ENCODED_UNSIGNED_4))
            at += 4;
        else if (*letters != 'L')
            return false;
    }
    return has_usual_addresses && run(machine, at, end);
}

/* The last entry that starts at or before `code`. */
static const uint8_t *find_function_entry(const uint8_t *index, uintptr_t code)
{
    static const uint8_t usual[] = {1, ENCODED_FROM_HERE | ENCODED_SIGNED_4, ENCODED_UNSIGNED_4,
                                    ENCODED_FROM_INDEX | ENCODED_SIGNED_4};
    const struct {
        uint8_t version_and_encodings[sizeof usual];
        int32_t frames;
        uint32_t count;
        struct {
            int32_t start, entry;
        } rows[];
    } *table = (const void *)index;

    if (!index || memcmp(index, usual, sizeof usual) != 0)
        return NULL;

    uint32_t low = 0, high = table->count;
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;

        if ((uintptr_t)index + table->rows[middle].start <= code)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? index + table->rows[low - 1].entry : NULL;
}

bool frame_rule_find(const uint8_t *index, uintptr_t code, struct frame_rule *rule)
{
    struct frame_machine machine = {.goal = code};
    const uint8_t *at = find_function_entry(index, code);
    const uint32_t length = at ? READ_AS(uint32_t, &at) : 0;

    if (!length || length == UINT32_MAX)
        return false;

    const uint8_t *const body = at;
    if (!run_common_entry(&machine, body - READ_AS(uint32_t, &at)))
        return false;
    machine.initial = machine.rule;
    machine.location = (uintptr_t)at;
    machine.location += READ_AS(int32_t, &at);
    if (code - machine.location >= READ_AS(uint32_t, &at))
        return false;

    const uint64_t extras = read_leb128(&at, false);
    if (!run(&machine, at + extras, body + length))
        return false;
    *rule = machine.rule;
    return rule->return_address != 0;
}
