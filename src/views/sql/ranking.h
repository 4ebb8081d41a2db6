/* Finds the nth least of any amount of numbers, exactly, in bounded memory. */
#pragma once

#include "base/vector.h"
#include "views/rows/cell.h"
#include "views/sql/spill.h"

/* A zeroed one is empty. */
struct ranking {
    uint64_t count;
    uint64_t integer_count; /* that came before the first real; any later one counts as a real */
    struct spill earlier;
    VECTOR(uint64_t) latest; /* the bits of each */
};

MUST_CHECK struct error *ranking_add_integer(struct ranking *ranking, int64_t integer);
MUST_CHECK struct error *ranking_add_real(struct ranking *ranking, double real);
/* The rank is from 1 to the count. */
MUST_CHECK struct error *ranking_find(const struct ranking *ranking, uint64_t rank,
                                      struct row_cell *number);
/* Frees what it holds. */
void ranking_free(struct ranking *ranking);
