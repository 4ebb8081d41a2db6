/*
 * What it takes to find frames and functions in an executable or a library, read from its file. It
 * is copied and not mapped, because a mapped file that is rewritten in place raises SIGBUS.
 */
#pragma once

#include "base/vector.h"
#include "shared/go_table.h"
#include "shared/unwind/frame_row.h"

enum {
    LONGEST_BUILD_ID = 64
};

/* Offsets count from the first loaded segment, except for those into the file itself. */
struct code_segment {
    uint64_t file_offset, size, offset;
};

struct code_file {
    VECTOR(struct code_segment) segments; /* the executable ones */
    uint64_t size;                        /* from its first segment to the end of its last */
    uint8_t build_id[LONGEST_BUILD_ID];
    uint8_t build_id_size;
    struct unwind_tables tables;
    struct go_table go;
    uint8_t *table_bytes, *go_bytes;
};

/* False, with an empty result, unless it is a 64-bit ELF file in this machine's byte order. */
bool code_file_read(int descriptor, struct code_file *file);
void code_file_free(struct code_file *file);
/* The offset of something that the file exports, or 0. */
uint64_t code_file_find_export(int descriptor, const char *name);
