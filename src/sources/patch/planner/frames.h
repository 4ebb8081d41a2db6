/* Reads .eh_frame, which gives the bounds of each function even in a stripped file. */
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
};

size_t frames_count(const struct elf_image *image);
/* False if that entry is damaged. `tops` may be NULL. */
bool frames_read(const struct elf_image *image, size_t index, struct described_code *code,
                 frame_top_vector *tops);
