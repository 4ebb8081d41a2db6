/* Reads the lists of stacks in a trace's folders, which docs/stacks.md specifies. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "base/vector.h"

#include <stdbool.h>

struct listed_stack {
    uint64_t caller, file, offset;
};

struct listed_file {
    uint64_t number;
    char *build_id, *path;
};

/* A zeroed one is empty. */
struct stack_listing {
    VECTOR(struct listed_stack) stacks;
    struct map stacks_by_number; /* an index plus 1 */
    VECTOR(struct listed_file) files;
    struct map sizes, restarts; /* by a list's path: what was read, and its last heading's place */
};

/* Adds what a folder's list has gained, if it has one. Damaged lines are passed over. */
MUST_CHECK struct error *stack_listing_read(struct stack_listing *listing, const char *folder,
                                            bool files_only);
void stack_listing_free(struct stack_listing *listing);
