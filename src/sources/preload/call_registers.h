/* What the registers held as a patched function was entered, or as it returned. */
#pragma once

#include <stdint.h>

/* At a return, the first of each kind is the result, and the rest are not read. */
struct call_registers {
    /* rdi, rsi, rdx, rcx, r8 and r9, but rax at a return; or x0 to x7 */
    uint64_t integers[8];
    uint64_t floats[8];    /* the low halves of xmm0 to xmm7, or of v0 to v7 */
    const uint64_t *stack; /* the first word of the arguments that are passed there */
};
