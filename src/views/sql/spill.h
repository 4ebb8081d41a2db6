/* A file with no name, for what a query has no room for in memory. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* A zeroed one is empty, and has no file yet. */
struct spill {
    int descriptor;
    uint64_t size;
};

MUST_CHECK struct error *spill_append(struct spill *spill, const void *bytes, size_t size);
MUST_CHECK struct error *spill_read(const struct spill *spill, uint64_t offset, void *bytes,
                                    size_t size);
void spill_close(struct spill *spill);
