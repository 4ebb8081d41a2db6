/* What .eh_frame says of each function, which it describes even in a stripped file. */
#pragma once

#include "sources/patch/planner/image.h"

/* From `address` on, the caller's stack pointer is a register plus an offset. */
struct frame_top {
    uint32_t address;
    int base; /* by DWARF's numbers, or -1 if it takes an expression */
    int64_t offset;
};

typedef VECTOR(struct frame_top) frame_top_vector;

enum code_start {
    START_CALLED,
    START_IN_FRAME, /* such as the cold part of a function, which the compiler has moved away */
    START_OF_STACK, /* of a thread, or the return from a signal */
};

struct described_code {
    uint32_t address, size;
    enum code_start start;
    uint32_t rules; /* the address of its entry in .eh_frame, or 0 */
};

typedef VECTOR(struct described_code) described_code_vector;

/* Appends all but the damaged entries, in no order. */
void frames_list(const struct elf_image *image, described_code_vector *list);
/* Appends them in order of address. False if the entry is damaged. */
bool frames_read_tops(const struct elf_image *image, const struct described_code *code,
                      frame_top_vector *tops);
