/* What the planner asks of a processor's instructions. x86_64.c and aarch64.c answer. */
#pragma once

#include "sources/patch/plan.h"
#include "sources/patch/planner/frames.h"

enum control_flow {
    FLOW_ON,
    FLOW_NOTHING, /* a nop */
    FLOW_CALL,
    FLOW_JUMP,
    FLOW_BRANCH, /* a conditional jump */
    FLOW_STOP,   /* a return or a trap */
};

struct machine_instruction {
    uint32_t size;
    enum control_flow flow;
    uint32_t target;  /* of a direct call or jump, or 0 */
    uint32_t operand; /* the address of what it reads or computes, or 0 */
    bool uses_return_address;
    bool uses_red_zone; /* the memory below the stack pointer */
    bool uses_scalable_vectors;
};

extern const unsigned machine_number; /* in an ELF header */
extern const int machine_stack_pointer;
extern const int machine_call_size; /* what a call pushes */
extern const uint32_t machine_jump_size;

bool machine_fills_slot(unsigned relocation_type);

/* `code` is the rest of a function. False if it starts with no valid instruction. */
bool machine_decode(const struct image_range *code, const struct frame_top *top,
                    struct machine_instruction *instruction);

/* The size of the mark that indirect calls must land on, if `code` starts with one. It stays. */
uint32_t machine_landing_size(const struct image_range *code);

/*
 * The size of the set-up of a frame pointer, if that is all of the prologue. A debugger puts its
 * breakpoint just after it, which must not be in the middle of a jump. So the site goes there.
 */
uint32_t machine_bare_prologue_size(const struct image_range *code);

/*
 * Makes room for a jump at the start of `code`, or after that prologue if the site `is_in_frame`,
 * by moving instructions to the stub. The `padding` bytes that follow the code are free too.
 */
enum patch_refusal machine_move(const struct image_range *code, uint32_t padding,
                                struct planned_function *function, struct planned_site *site);

/* If `code` starts with a call or a jump through a slot, gives the slot and begins the site. */
uint32_t machine_slot_used(const struct image_range *code,
                           const struct machine_instruction *instruction,
                           struct planned_site *site);
/* Writes the code that goes on to an import, from the first site that uses it. */
void machine_reach_import(const struct planned_site *site, struct planned_function *function);
