/*
 * What a file's .eh_frame says of one instruction: where its caller's registers are. The formats
 * are those of DWARF 4, section 6.4, and of the Linux Standard Base. Nothing in the file is
 * trusted.
 */
#pragma once

#include "shared/unwind/bytes.h"

#include <stddef.h>

/* Offsets count from the file's first segment, as it is loaded. */
struct unwind_tables {
    const uint8_t *bytes;  /* of the segment that has the tables; of the first if there are none */
    uint64_t start, size;  /* the offset and the number of those bytes */
    uint64_t index;        /* the offset of .eh_frame_hdr, or 0 */
    uint64_t frames;       /* of .eh_frame, which is searched from its start if there is no index */
    uint64_t link_address; /* of the first segment, in the program headers */
};

/* The frame's top is what DWARF calls its canonical frame address. */
enum recovery_kind {
    RECOVER_UNCHANGED,
    RECOVER_UNDEFINED,
    RECOVER_AT_OFFSET,     /* it is stored at the top plus `value` */
    RECOVER_IS_OFFSET,     /* it is that sum */
    RECOVER_IN_REGISTER,   /* it is that register plus `value` */
    RECOVER_AT_EXPRESSION, /* `value` is where the tables' bytes have the expression's length */
    RECOVER_IS_EXPRESSION,
};

struct recovery {
    uint8_t kind;
    uint8_t number; /* of a register */
    int32_t value;
};

enum frame_column {
    COLUMN_TOP,
    COLUMN_RETURN,
    COLUMN_STACK,
    COLUMN_FRAME,
    COLUMN_BASE,
    COLUMN_COUNT,
};

struct frame_row {
    struct recovery columns[COLUMN_COUNT];
    uint64_t function, function_size;
    bool is_signal_frame;
    bool has_other_rules; /* for registers that have no column */
};

/* False if no entry covers the offset, or it makes no sense. */
bool frame_row_find(const struct unwind_tables *tables, uint64_t offset, struct frame_row *row);

struct frame_function {
    uint64_t offset, size;
    uint64_t entry; /* the offset of its entry */
};

/* Calls `take` for each function, in no order. */
void frame_functions_each(const struct unwind_tables *tables,
                          void (*take)(void *context, const struct frame_function *function),
                          void *context);
/*
 * Calls `take` with each row of a function's entry and the offset at which it begins, until that
 * gives false. False if the entry makes no sense.
 */
bool frame_rows_each(const struct unwind_tables *tables, uint64_t entry_offset,
                     bool (*take)(void *context, uint64_t offset, const struct frame_row *row),
                     void *context);
