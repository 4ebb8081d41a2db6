/* The files whose code the sampled processes have mapped, each read once for all of them. */
#pragma once

#include "base/map.h"
#include "shared/code_file.h"
#include "shared/stack_table.h"

#include <sys/types.h>

/* An executable mapping, as the kernel describes it. */
struct mapped_code {
    uint64_t begin, end, file_offset;
    dev_t device;
    uint64_t inode;
    const char *path;
};

struct code_image {
    struct stack_file name;
    struct code_file file; /* empty if it could not be read */
    uint64_t identity;
    uint64_t return_points; /* the offset of that table, in the library for functions */
    struct map functions;   /* from the offsets of calls to those of their functions, plus 1 */
    unsigned users;         /* the mappings that refer to it */
};

struct code_images {
    VECTOR(struct code_image *) all;
    struct map by_identity;
    struct map by_mapping; /* the latest for each path and inode, for when the file has gone */
    uint64_t bytes;
};

/* NULL for code that is in no file. It lasts until the next call, or while it has users. */
struct code_image *code_image_of(struct code_images *images, uint32_t pid,
                                 const struct mapped_code *mapped);
/* The address of its offset 0, in the process that has that mapping. */
uint64_t code_image_base(const struct code_image *image, const struct mapped_code *mapped);
/* The start of the function around an offset, or else the offset. */
uint32_t code_image_function(struct code_image *image, uint32_t offset);
void code_images_free(struct code_images *images);
