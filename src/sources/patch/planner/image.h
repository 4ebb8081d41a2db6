/* What the planner needs of an ELF file. Addresses count from its first loaded segment. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

struct image_range {
    uint32_t address, size;
    const uint8_t *bytes;
    bool is_code;
};

typedef VECTOR(struct image_range) image_range_vector;

struct image_symbol {
    uint32_t address, size;
    const char *name;
    bool is_global;
};

/* A slot that the loader fills with the address of another module's symbol. */
struct image_import {
    uint32_t slot;
    const char *name;
    const char *library; /* "" unless the symbol has a version */
};

struct elf_image {
    uint64_t base, fingerprint;
    uint32_t size, entry;
    uint32_t frame_index; /* .eh_frame_hdr, or 0 */
    bool is_fixed;        /* it is not position-independent */
    const char *runtime;  /* see runtimes.h */
    image_range_vector segments;
    image_range_vector linkage_tables;
    image_range_vector pointer_tables; /* wherever the address of code may be kept */
    VECTOR(struct image_symbol) functions;
    VECTOR(struct image_import) imports;
    VECTOR(uint32_t) patchable_entries;
};

/* What it gives points into a mapping of the file, which stays. */
MUST_CHECK struct error *image_read(int file, struct elf_image *image);
void image_free(struct elf_image *image);

/* NULL if none of them has the address. */
const struct image_range *image_range_at(const image_range_vector *ranges, uint64_t address);
/* The file's bytes there, or NULL unless it has so many. */
const uint8_t *image_bytes(const struct elf_image *image, uint64_t address, size_t size);

static inline struct image_range range_of(const struct elf_image *image, uint32_t address,
                                          uint32_t size)
{
    return (struct image_range){address, size, image_bytes(image, address, size), true};
}

static inline void step_over(struct image_range *code, uint32_t size)
{
    code->address += size;
    code->bytes += size;
    code->size -= size;
}
