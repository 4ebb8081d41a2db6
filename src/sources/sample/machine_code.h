/* What a few bytes of a process's code tell of calls and frames, where its registers are unknown.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether a call returns there. `*callee` is 0 if the call went through a register or a variable.
 */
bool code_follows_call(uint32_t tid, uint64_t return_address, uint64_t *callee);

/* A function in a process. Its start is 0 if it is not known. */
struct code_span {
    uint64_t start, size;
};

/* Whether it has a direct call or jump to the target. Only arm64 needs this, for its leaves. */
bool code_leads_to(uint32_t tid, struct code_span function, uint64_t target);
/* Whether it may move the stack pointer by an amount that varies, as alloca() does. */
bool code_grows_frame(uint32_t tid, struct code_span function);
/*
 * How far below its frame pointer its prologue puts the stack pointer, or less: saved registers and
 * pushed arguments are left out. `pc` is past the prologue.
 */
uint64_t code_least_frame_size(uint32_t tid, struct code_span function, uint64_t pc);
