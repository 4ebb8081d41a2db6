/*
 * How to get from a function's frame to its caller's, as the object's .eh_frame tells. Unlike the
 * compiler's unwinder this takes no lock, allocates nothing, and gives a rule that can be cached.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The frame's top is the stack pointer that its caller had at the call. Distances are in bytes. */
struct frame_rule {
    bool from_frame_pointer; /* `top` counts from that register, and not from the stack pointer */
    uint64_t top;
    uint64_t return_address; /* below the top */
    uint64_t frame_pointer;  /* below the top, or 0 if the function leaves the register alone */
};

/*
 * `index` is the .eh_frame_hdr of the object that holds `code`. False for the frames that compilers
 * do not make for ordinary functions, and on processors other than x86-64 and arm64.
 */
bool frame_rule_find(const uint8_t *index, uintptr_t code, struct frame_rule *rule);
