#include "shared/unwind/frame_row.h"

#include "shared/unwind/registers.h"

enum {
    POINTER_FORMAT = 0x0f,
    POINTER_RELATION = 0x70,
    POINTER_FROM_HERE = 0x10,
    POINTER_FROM_INDEX = 0x30,
    POINTER_SIGNED_4 = 0x0b,
    MOST_REMEMBERED = 4,
};

enum frame_instruction {
    CFA_NOP = 0x00,
    CFA_SET_LOC,
    CFA_ADVANCE_LOC1,
    CFA_ADVANCE_LOC2,
    CFA_ADVANCE_LOC4,
    CFA_OFFSET_EXTENDED,
    CFA_RESTORE_EXTENDED,
    CFA_UNDEFINED,
    CFA_SAME_VALUE,
    CFA_REGISTER,
    CFA_REMEMBER_STATE,
    CFA_RESTORE_STATE,
    CFA_DEF_CFA,
    CFA_DEF_CFA_REGISTER,
    CFA_DEF_CFA_OFFSET,
    CFA_DEF_CFA_EXPRESSION,
    CFA_EXPRESSION,
    CFA_OFFSET_EXTENDED_SF,
    CFA_DEF_CFA_SF,
    CFA_DEF_CFA_OFFSET_SF,
    CFA_VAL_OFFSET,
    CFA_VAL_OFFSET_SF,
    CFA_VAL_EXPRESSION,
    CFA_AARCH64_NEGATE_RA_STATE = 0x2d,
    CFA_GNU_ARGS_SIZE = 0x2e,
    /* These three have an operand in their low six bits. */
    CFA_ADVANCE_LOC = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
};

/* A function's entry, with what it takes from the one that many functions have in common. */
struct function_entry {
    uint64_t start, size;
    uint64_t code_factor, data_factor, return_register;
    uint8_t pointer_encoding;
    bool is_signal_frame;
    struct dwarf_bytes common_instructions, instructions;
};

struct frame_machine {
    const struct unwind_tables *tables;
    const struct function_entry *entry;
    uint64_t location, goal;
    struct recovery columns[COLUMN_COUNT + 1],
        initial[COLUMN_COUNT + 1]; /* the last is for all others */
    struct recovery remembered[MOST_REMEMBERED][COLUMN_COUNT];
    size_t depth;
};

static struct dwarf_bytes bytes_at(const struct unwind_tables *tables, uint64_t offset)
{
    struct dwarf_bytes bytes = {tables->bytes, tables->bytes + tables->size, false};

    dwarf_skip(&bytes, offset - tables->start);
    return bytes;
}

static uint64_t offset_of(const struct unwind_tables *tables, const struct dwarf_bytes *bytes)
{
    return tables->start + (bytes->at - tables->bytes);
}

static uint64_t read_number(struct dwarf_bytes *bytes, uint8_t encoding)
{
    switch (encoding & POINTER_FORMAT) {
    case 0x0:
    case 0x4:
    case 0xc:
        return DWARF_READ(uint64_t, bytes);
    case 0x1:
    case 0x9:
        return dwarf_leb128(bytes, encoding & 8);
    case 0x3:
        return DWARF_READ(uint32_t, bytes);
    case POINTER_SIGNED_4:
        return DWARF_READ(int32_t, bytes);
    default:
        bytes->has_failed = true;
        return 0;
    }
}

static uint64_t read_offset(const struct unwind_tables *tables, struct dwarf_bytes *bytes,
                            uint8_t encoding)
{
    const uint64_t here = offset_of(tables, bytes), number = read_number(bytes, encoding);
    const uint8_t relation = encoding & POINTER_RELATION;

    bytes->has_failed |= relation && relation != POINTER_FROM_HERE;
    return relation ? here + number : number - tables->link_address;
}

static bool read_common_entry(const struct unwind_tables *tables, uint64_t offset,
                              struct function_entry *entry, bool *has_extras)
{
    struct dwarf_bytes all = bytes_at(tables, offset);
    struct dwarf_bytes bytes = dwarf_take(&all, DWARF_READ(uint32_t, &all));
    const uint32_t mark = DWARF_READ(uint32_t, &bytes);
    const uint8_t version = DWARF_READ(uint8_t, &bytes), *letter = bytes.at;

    while (DWARF_READ(uint8_t, &bytes))
        continue;
    entry->code_factor = dwarf_leb128(&bytes, false);
    entry->data_factor = dwarf_leb128(&bytes, true);
    entry->return_register =
        version == 1 ? DWARF_READ(uint8_t, &bytes) : dwarf_leb128(&bytes, false);
    if (bytes.has_failed || mark || (version != 1 && version != 3) || (*letter && *letter != 'z'))
        return false;
    *has_extras = *letter;

    struct dwarf_bytes extras = dwarf_take(&bytes, *has_extras ? dwarf_leb128(&bytes, false) : 0);
    for (; *letter; letter++) {
        if (*letter == 'R')
            entry->pointer_encoding = DWARF_READ(uint8_t, &extras);
        else if (*letter == 'P')
            read_number(&extras, DWARF_READ(uint8_t, &extras));
        else if (*letter == 'L')
            dwarf_skip(&extras, 1);
        entry->is_signal_frame |= *letter == 'S';
    }
    entry->common_instructions = bytes;
    return !extras.has_failed;
}

/* Moves past the entry, of whatever kind. True if it is a function's and covers `code`. */
static bool read_entry(const struct unwind_tables *tables, struct dwarf_bytes *all, uint64_t code,
                       struct function_entry *entry)
{
    const uint32_t length = DWARF_READ(uint32_t, all);
    struct dwarf_bytes bytes = dwarf_take(all, length);
    const uint64_t here = offset_of(tables, &bytes), distance = DWARF_READ(uint32_t, &bytes);
    bool has_extras;

    all->has_failed |= !length;
    *entry = (struct function_entry){0};
    if (!distance || !read_common_entry(tables, here - distance, entry, &has_extras))
        return false;
    entry->start = read_offset(tables, &bytes, entry->pointer_encoding);
    entry->size = read_number(&bytes, entry->pointer_encoding);
    if (has_extras)
        dwarf_skip(&bytes, dwarf_leb128(&bytes, false));
    entry->instructions = bytes;
    return !bytes.has_failed && code - entry->start < entry->size;
}

static bool search_frames(const struct unwind_tables *tables, uint64_t frames, uint64_t code,
                          struct function_entry *entry)
{
    for (struct dwarf_bytes all = bytes_at(tables, frames); !all.has_failed;) {
        if (read_entry(tables, &all, code, entry))
            return true;
    }
    return false;
}

static uint64_t index_cell(const struct unwind_tables *tables, const uint8_t *rows, size_t row,
                           size_t column)
{
    int32_t cell;

    memcpy(&cell, rows + (2 * row + column) * sizeof cell, sizeof cell);
    return tables->index + cell;
}

static bool search_index(const struct unwind_tables *tables, uint64_t code,
                         struct function_entry *entry)
{
    struct dwarf_bytes bytes = bytes_at(tables, tables->index);
    uint8_t encodings[4];

    for (size_t at = 0; at < sizeof encodings; at++)
        encodings[at] = DWARF_READ(uint8_t, &bytes);

    const uint64_t frames = read_offset(tables, &bytes, encodings[1]);
    if (bytes.has_failed || encodings[0] != 1)
        return false;
    /* A linker that could not sort the entries writes no rows. */
    if (encodings[3] != (POINTER_FROM_INDEX | POINTER_SIGNED_4))
        return search_frames(tables, frames, code, entry);

    size_t low = 0, high = (uint32_t)read_number(&bytes, encodings[2]);
    const uint8_t *const rows = bytes.at;
    if (!dwarf_skip(&bytes, (uint64_t)high * 2 * sizeof(int32_t)))
        return false;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;

        if (index_cell(tables, rows, middle, 0) <= code)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return false;
    bytes = bytes_at(tables, index_cell(tables, rows, low - 1, 1));
    return read_entry(tables, &bytes, code, entry);
}

static size_t column_of(const struct frame_machine *machine, uint64_t number)
{
    return number == machine->entry->return_register ? COLUMN_RETURN
           : number == REGISTER_STACK                ? COLUMN_STACK
           : number == REGISTER_FRAME                ? COLUMN_FRAME
           : number == REGISTER_BASE                 ? COLUMN_BASE
                                                     : COLUMN_COUNT;
}

static uint8_t read_register(struct dwarf_bytes *bytes)
{
    const uint64_t number = dwarf_leb128(bytes, false);

    return number < UINT8_MAX ? number : UINT8_MAX;
}

static struct recovery read_factored(const struct frame_machine *machine, struct dwarf_bytes *bytes,
                                     enum recovery_kind kind, bool is_signed)
{
    return (struct recovery){
        kind, .value = (int32_t)(dwarf_leb128(bytes, is_signed) * machine->entry->data_factor)};
}

static struct recovery read_expression(const struct frame_machine *machine,
                                       struct dwarf_bytes *bytes, enum recovery_kind kind)
{
    const struct recovery recovery = {kind, .value = (int32_t)(bytes->at - machine->tables->bytes)};

    dwarf_skip(bytes, dwarf_leb128(bytes, false));
    return recovery;
}

/* For the instructions that start with a register's number. */
static struct recovery read_recovery(const struct frame_machine *machine, struct dwarf_bytes *bytes,
                                     uint8_t instruction, size_t column)
{
    switch (instruction) {
    case CFA_OFFSET:
    case CFA_OFFSET_EXTENDED:
    case CFA_OFFSET_EXTENDED_SF:
        return read_factored(machine, bytes, RECOVER_AT_OFFSET,
                             instruction == CFA_OFFSET_EXTENDED_SF);
    case CFA_VAL_OFFSET:
    case CFA_VAL_OFFSET_SF:
        return read_factored(machine, bytes, RECOVER_IS_OFFSET, instruction == CFA_VAL_OFFSET_SF);
    case CFA_RESTORE:
    case CFA_RESTORE_EXTENDED:
        return machine->initial[column];
    case CFA_UNDEFINED:
        return (struct recovery){.kind = RECOVER_UNDEFINED};
    case CFA_SAME_VALUE:
        return (struct recovery){.kind = RECOVER_UNCHANGED};
    case CFA_REGISTER:
        return (struct recovery){.kind = RECOVER_IN_REGISTER, .number = read_register(bytes)};
    case CFA_EXPRESSION:
        return read_expression(machine, bytes, RECOVER_AT_EXPRESSION);
    case CFA_VAL_EXPRESSION:
        return read_expression(machine, bytes, RECOVER_IS_EXPRESSION);
    default:
        bytes->has_failed = true;
        return (struct recovery){.kind = RECOVER_UNDEFINED};
    }
}

static void define_top(struct frame_machine *machine, struct dwarf_bytes *bytes,
                       uint8_t instruction)
{
    struct recovery *top = &machine->columns[COLUMN_TOP];

    if (instruction != CFA_DEF_CFA_OFFSET && instruction != CFA_DEF_CFA_OFFSET_SF) {
        top->kind = RECOVER_IN_REGISTER;
        top->number = read_register(bytes);
    }
    if (instruction == CFA_DEF_CFA || instruction == CFA_DEF_CFA_OFFSET)
        top->value = (int32_t)dwarf_leb128(bytes, false);
    else if (instruction != CFA_DEF_CFA_REGISTER)
        top->value = read_factored(machine, bytes, RECOVER_IN_REGISTER, true).value;
}

static void run_one(struct frame_machine *machine, struct dwarf_bytes *bytes)
{
    const uint8_t byte = DWARF_READ(uint8_t, bytes), instruction = byte & 0xc0 ?: byte;
    uint64_t steps = 0;

    switch (instruction) {
    case CFA_NOP:
    case CFA_AARCH64_NEGATE_RA_STATE: /* every return address has its signature taken off */
        break;
    case CFA_SET_LOC:
        machine->location = read_offset(machine->tables, bytes, machine->entry->pointer_encoding);
        break;
    case CFA_ADVANCE_LOC:
        steps = byte & 0x3f;
        break;
    case CFA_ADVANCE_LOC1:
        steps = DWARF_READ(uint8_t, bytes);
        break;
    case CFA_ADVANCE_LOC2:
        steps = DWARF_READ(uint16_t, bytes);
        break;
    case CFA_ADVANCE_LOC4:
        steps = DWARF_READ(uint32_t, bytes);
        break;
    case CFA_REMEMBER_STATE:
        bytes->has_failed |= machine->depth == MOST_REMEMBERED;
        if (!bytes->has_failed)
            memcpy(machine->remembered[machine->depth++], machine->columns,
                   sizeof *machine->remembered);
        break;
    case CFA_RESTORE_STATE:
        bytes->has_failed |= !machine->depth;
        if (!bytes->has_failed)
            memcpy(machine->columns, machine->remembered[--machine->depth],
                   sizeof *machine->remembered);
        break;
    case CFA_DEF_CFA:
    case CFA_DEF_CFA_SF:
    case CFA_DEF_CFA_REGISTER:
    case CFA_DEF_CFA_OFFSET:
    case CFA_DEF_CFA_OFFSET_SF:
        define_top(machine, bytes, instruction);
        break;
    case CFA_DEF_CFA_EXPRESSION:
        machine->columns[COLUMN_TOP] = read_expression(machine, bytes, RECOVER_IS_EXPRESSION);
        break;
    case CFA_GNU_ARGS_SIZE:
        dwarf_leb128(bytes, false);
        break;
    default: {
        const size_t column = column_of(machine, byte & 0xc0 ? byte & 0x3f : read_register(bytes));

        machine->columns[column] = read_recovery(machine, bytes, instruction, column);
    }
    }
    machine->location += steps * machine->entry->code_factor;
}

static bool run(struct frame_machine *machine, struct dwarf_bytes bytes)
{
    while (bytes.at < bytes.end && !bytes.has_failed && machine->location <= machine->goal)
        run_one(machine, &bytes);
    return !bytes.has_failed;
}

static bool run_common_instructions(struct frame_machine *machine)
{
    if (!run(machine, machine->entry->common_instructions))
        return false;
    memcpy(machine->initial, machine->columns, sizeof machine->initial);
    return true;
}

static void copy_row(const struct frame_machine *machine, struct frame_row *row)
{
    memcpy(row->columns, machine->columns, sizeof row->columns);
    row->function = machine->entry->start;
    row->function_size = machine->entry->size;
    row->is_signal_frame = machine->entry->is_signal_frame;
    row->has_other_rules = machine->columns[COLUMN_COUNT].kind != RECOVER_UNCHANGED;
}

bool frame_row_find(const struct unwind_tables *tables, uint64_t offset, struct frame_row *row)
{
    struct function_entry entry;

    if (tables->index ? !search_index(tables, offset, &entry)
                      : !tables->frames || !search_frames(tables, tables->frames, offset, &entry))
        return false;

    struct frame_machine machine = {tables, &entry, .location = entry.start, .goal = offset};
    if (!run_common_instructions(&machine) || !run(&machine, entry.instructions))
        return false;
    copy_row(&machine, row);
    return row->columns[COLUMN_TOP].kind != RECOVER_UNCHANGED;
}

bool frame_rows_each(const struct unwind_tables *tables, uint64_t entry_offset,
                     bool (*take)(void *context, uint64_t offset, const struct frame_row *row),
                     void *context)
{
    struct dwarf_bytes all = bytes_at(tables, entry_offset);
    struct function_entry entry;
    struct frame_row row;

    read_entry(tables, &all, UINT64_MAX, &entry);

    struct frame_machine machine = {tables, &entry, .location = entry.start, .goal = entry.start};
    struct dwarf_bytes bytes = entry.instructions;
    if (!entry.size || !run_common_instructions(&machine))
        return false;
    do {
        const uint64_t location = machine.location;

        while (bytes.at < bytes.end && !bytes.has_failed && machine.location == location)
            run_one(&machine, &bytes);
        copy_row(&machine, &row);
        if (bytes.has_failed || !take(context, location, &row))
            break;
    } while (bytes.at < bytes.end);
    return !bytes.has_failed;
}

void frame_functions_each(const struct unwind_tables *tables,
                          void (*take)(void *context, const struct frame_function *function),
                          void *context)
{
    struct dwarf_bytes index = bytes_at(tables, tables->index + 1);
    const uint8_t encoding = DWARF_READ(uint8_t, &index);
    struct function_entry entry;

    dwarf_skip(&index, 2);
    if (!tables->frames && !tables->index)
        return;
    for (struct dwarf_bytes all =
             bytes_at(tables, tables->frames ?: read_offset(tables, &index, encoding));
         !all.has_failed;) {
        const uint64_t offset = offset_of(tables, &all);

        read_entry(tables, &all, UINT64_MAX, &entry);
        if (entry.size)
            take(context, &(struct frame_function){entry.start, entry.size, offset});
    }
}
