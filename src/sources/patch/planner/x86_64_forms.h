/*
 * What Zydis has said of the instructions so far, by their heads: the bytes before any displacement
 * or immediate. A program's millions of instructions have some thousands of heads, so this spares
 * most of the decoding, which is most of the time that a plan takes.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A signed number within an instruction. Its size is in bytes, and 0 if there is none. */
struct instruction_field {
    uint8_t at, size;
};

/* All that a survey needs, and that the head decides. */
struct instruction_form {
    uint8_t size;
    uint8_t flow; /* an enum control_flow */
    int8_t
        frame_base; /* the stack or frame pointer, if its memory operand counts from that; or -1 */
    bool is_pop;
    bool touches_nothing; /* at its memory operand */
    bool is_relative_to_itself;
    struct instruction_field displacement, distance; /* the second is a jump's or a call's */
};

/* NULL if the bytes start with no head that is known. */
const struct instruction_form *instruction_form_find(const uint8_t *bytes, size_t size);
void instruction_form_add(const uint8_t *head, size_t head_size,
                          const struct instruction_form *form);
