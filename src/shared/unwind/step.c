#include "shared/unwind/step.h"

#include <signal.h>
#include <ucontext.h>

enum {
    MOST_OPERANDS = 8,
    FARTHEST_FRAME_POINTER = 1 << 20,
    WORD = sizeof(uint64_t),
};

/* Those that compilers, linkers and hand-written code use for frames. None of them jumps. */
enum dwarf_operation {
    OP_DEREF = 0x06,
    OP_CONST1U = 0x08,
    OP_CONST1S,
    OP_CONST2U,
    OP_CONST2S,
    OP_CONST4U,
    OP_CONST4S,
    OP_CONSTU = 0x10,
    OP_CONSTS,
    OP_DROP = 0x13,
    OP_AND = 0x1a,
    OP_MINUS = 0x1c,
    OP_MUL = 0x1e,
    OP_PLUS = 0x22,
    OP_PLUS_UCONST,
    OP_SHL,
    OP_SHR,
    OP_GE = 0x2a,
    OP_LIT0 = 0x30,
    OP_LIT31 = 0x4f,
    OP_BREG0 = 0x70,
    OP_BREG31 = 0x8f,
};

struct frame_view {
    const struct unwind_tables *tables;
    const struct unwind_cursor *cursor;
    struct stack_window *window;
    uint64_t top;
};

static bool get_register(const struct unwind_cursor *cursor, unsigned number, uint64_t *value)
{
    /* A PLT's expression on x86-64 names the instruction pointer so. */
    if (number == REGISTER_COUNT && REGISTER_RETURN == REGISTER_COUNT) {
        *value = cursor->pc;
        return true;
    }
    if (number != REGISTER_STACK && number != REGISTER_FRAME && number != REGISTER_BASE &&
        !(cursor->is_interrupted && number < REGISTER_COUNT))
        return false;
    *value = cursor->registers[number];
    return true;
}

/* False for an operation that is not one of those which only push. */
static bool read_operand(const struct frame_view *view, uint8_t operation,
                         struct dwarf_bytes *bytes, uint64_t *value)
{
    switch (operation) {
    case OP_LIT0 ... OP_LIT31:
        *value = operation - OP_LIT0;
        return true;
    case OP_BREG0 ... OP_BREG31:
        bytes->has_failed |= !get_register(view->cursor, operation - OP_BREG0, value);
        *value += dwarf_leb128(bytes, true);
        return true;
    case OP_CONST1U:
    case OP_CONST1S:
        *value = operation & 1 ? DWARF_READ(int8_t, bytes) : DWARF_READ(uint8_t, bytes);
        return true;
    case OP_CONST2U:
    case OP_CONST2S:
        *value = operation & 1 ? DWARF_READ(int16_t, bytes) : DWARF_READ(uint16_t, bytes);
        return true;
    case OP_CONST4U:
    case OP_CONST4S:
        *value = operation & 1 ? (int64_t)DWARF_READ(int32_t, bytes) : DWARF_READ(uint32_t, bytes);
        return true;
    case OP_CONSTU:
    case OP_CONSTS:
        *value = dwarf_leb128(bytes, operation & 1);
        return true;
    default:
        return false;
    }
}

static bool combine(uint8_t operation, uint64_t *left, uint64_t right)
{
    switch (operation) {
    case OP_AND:
        *left &= right;
        return true;
    case OP_MINUS:
        *left -= right;
        return true;
    case OP_MUL:
        *left *= right;
        return true;
    case OP_PLUS:
        *left += right;
        return true;
    case OP_SHL:
        *left <<= right % 64;
        return true;
    case OP_SHR:
        *left >>= right % 64;
        return true;
    case OP_GE:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    default:
        return operation == OP_DROP;
    }
}

static bool evaluate(const struct frame_view *view, uint32_t place, uint64_t *result)
{
    const struct unwind_tables *tables = view->tables;
    struct dwarf_bytes all = {tables->bytes, tables->bytes + tables->size, false};
    uint64_t operands[MOST_OPERANDS + 1] = {0, view->top}, *last = &operands[1];

    dwarf_skip(&all, place);

    struct dwarf_bytes bytes = dwarf_take(&all, dwarf_leb128(&all, false));
    while (bytes.at < bytes.end && !bytes.has_failed) {
        const uint8_t operation = DWARF_READ(uint8_t, &bytes);

        if (last == &operands[MOST_OPERANDS])
            return false;
        if (read_operand(view, operation, &bytes, last + 1))
            last++;
        else if (operation == OP_DEREF)
            bytes.has_failed |= !window_read(view->window, *last, last);
        else if (operation == OP_PLUS_UCONST)
            *last += dwarf_leb128(&bytes, false);
        else if (last > operands && combine(operation, last - 1, *last))
            last--;
        else
            return false;
    }
    *result = *last;
    return !bytes.has_failed;
}

/* Leaves `*value` alone if the rule does not give it. */
static bool recover(const struct frame_view *view, struct recovery recovery, uint64_t *value)
{
    uint64_t found = 0;

    switch (recovery.kind) {
    case RECOVER_AT_OFFSET:
        return window_read(view->window, view->top + recovery.value, value);
    case RECOVER_IS_OFFSET:
        *value = view->top + recovery.value;
        return true;
    case RECOVER_IN_REGISTER:
        if (!get_register(view->cursor, recovery.number, &found))
            return false;
        *value = found + recovery.value;
        return true;
    case RECOVER_AT_EXPRESSION:
        return evaluate(view, recovery.value, &found) && window_read(view->window, found, value);
    case RECOVER_IS_EXPRESSION:
        if (!evaluate(view, recovery.value, &found))
            return false;
        *value = found;
        return true;
    default:
        return false;
    }
}

/*
 * After a register is popped, its rule may still name the slot, which a copy of a stack lacks. In a
 * function that realigns its stack, gcc's rule then even starts from the caller's frame pointer.
 */
static void recover_saved(const struct frame_view *view, struct recovery recovery, uint64_t *value)
{
    const uint64_t stack = view->cursor->registers[REGISTER_STACK];
    uint64_t slot;

    if (recovery.kind != RECOVER_AT_EXPRESSION || !view->cursor->is_interrupted ||
        (evaluate(view, recovery.value, &slot) && slot - stack < view->top - stack))
        recover(view, recovery, value);
}

static bool return_to(struct unwind_cursor *cursor, uint64_t pc, uint64_t stack, uint64_t frame)
{
    cursor->pc = unwind_plain_address(pc);
    cursor->is_interrupted = false;
    cursor->registers[REGISTER_STACK] = stack;
    cursor->registers[REGISTER_FRAME] = frame;
    return true;
}

bool unwind_by_row(const struct unwind_tables *tables, const struct frame_row *row,
                   struct unwind_cursor *cursor, struct stack_window *window)
{
    struct frame_view view = {tables, cursor, window, 0};
    struct recovery pc_rule = row->columns[COLUMN_RETURN];
    uint64_t frame = cursor->registers[REGISTER_FRAME], base = cursor->registers[REGISTER_BASE];
    uint64_t pc, stack;

    if (pc_rule.kind == RECOVER_UNCHANGED && REGISTER_RETURN < REGISTER_COUNT)
        pc_rule = (struct recovery){RECOVER_IN_REGISTER, .number = REGISTER_RETURN};
    if (!recover(&view, row->columns[COLUMN_TOP], &view.top) || !recover(&view, pc_rule, &pc))
        return false;
    if (row->columns[COLUMN_STACK].kind == RECOVER_UNCHANGED)
        stack = view.top;
    else if (!recover(&view, row->columns[COLUMN_STACK], &stack))
        return false;
    recover_saved(&view, row->columns[COLUMN_FRAME], &frame);
    recover_saved(&view, row->columns[COLUMN_BASE], &base);
    cursor->registers[REGISTER_BASE] = base;
    return return_to(cursor, pc, stack, frame);
}

/* Where the kernel puts each register, and then the instruction pointer, above the stack pointer.
 */
static size_t signal_frame_offset(unsigned number)
{
#if defined(__x86_64__)
    static const uint8_t places[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                     REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                     REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};

    return offsetof(ucontext_t, uc_mcontext.gregs) + (size_t)places[number] * WORD;
#elif defined(__aarch64__)
    return sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs) + (size_t)number * WORD;
#else
    return number;
#endif
}

bool unwind_signal_frame(struct unwind_cursor *cursor, struct stack_window *window)
{
    const uint64_t stack = cursor->registers[REGISTER_STACK];
    struct unwind_cursor next = {.is_interrupted = true};

    for (unsigned number = 0; number <= REGISTER_COUNT; number++) {
        if (!window_read(window, stack + signal_frame_offset(number),
                         number < REGISTER_COUNT ? &next.registers[number] : &next.pc))
            return false;
    }
    *cursor = next;
    return true;
}

bool unwind_by_frame_pointer(struct unwind_cursor *cursor, struct stack_window *window)
{
    const uint64_t record = cursor->registers[REGISTER_FRAME];
    uint64_t frame, pc;

    window->is_guessing = true;
    return record - cursor->registers[REGISTER_STACK] < FARTHEST_FRAME_POINTER &&
           window_read(window, record, &frame) && window_read(window, record + WORD, &pc) &&
           return_to(cursor, pc, record + 2 * (uint64_t)WORD, frame);
}

bool unwind_leaf(struct unwind_cursor *cursor, struct stack_window *window)
{
    const uint64_t stack = cursor->registers[REGISTER_STACK];
    const uint64_t frame = cursor->registers[REGISTER_FRAME];
    uint64_t pc;

    if (REGISTER_RETURN < REGISTER_COUNT)
        return get_register(cursor, REGISTER_RETURN, &pc) && return_to(cursor, pc, stack, frame);
    return window_read(window, stack, &pc) && return_to(cursor, pc, stack + WORD, frame);
}
