/*
 * A module's functions, as the program sillage-functions lists them for the recorder: this header,
 * and then for each function a record, its name, and its signature if it has one.
 */
#pragma once

#include "base/error.h"
#include "base/vector.h"
#include "sources/choice/format.h"

#include <stdbool.h>

struct listing_header {
    uint64_t start, end; /* of the loaded segments */
};

/* A function may have several: one for each symbol, and one with no name for its signature. */
struct listing_record {
    uint64_t address;   /* or 0 for a function that the module only declares */
    uint32_t name_size; /* with its NUL */
    uint32_t has_signature;
};

struct listed_function {
    uint64_t address;
    const char *name;
    const void *signature; /* a struct call_signature that may not be aligned, or NULL */
};

struct function_listing {
    struct listing_header header;
    VECTOR(struct listed_function) functions; /* in order of address */
    char *bytes;
};

MUST_CHECK struct error *function_listing_read(int file, const char *path, bool with_signatures,
                                               struct function_listing *listing);
void function_listing_clear(struct function_listing *listing);
