/* Moves a cursor from one frame to its caller's, by any rule and with no cache. */
#pragma once

#include "shared/unwind/frame_row.h"
#include "shared/unwind/memory.h"
#include "shared/unwind/registers.h"

/* Each gives false, and leaves the cursor alone, if something can't be read or is not known. */

bool unwind_by_row(const struct unwind_tables *tables, const struct frame_row *row,
                   struct unwind_cursor *cursor, struct stack_window *window);
/* From the code to which a signal handler returns. */
bool unwind_signal_frame(struct unwind_cursor *cursor, struct stack_window *window);
/* For code with no tables, such as Go's or a JIT compiler's. */
bool unwind_by_frame_pointer(struct unwind_cursor *cursor, struct stack_window *window);
/* From an interrupted frame that has put nothing on the stack. */
bool unwind_leaf(struct unwind_cursor *cursor, struct stack_window *window);

/* On arm64, a return address may be signed in its upper bits. */
static inline uint64_t unwind_plain_address(uint64_t address)
{
#ifdef __aarch64__
    address &= (UINT64_C(1) << 48) - 1;
#endif
    return address;
}
