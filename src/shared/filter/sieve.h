/*
 * A filter's leading comparisons of integers with constants, as a chain that needs no interpreter:
 * the first test that hits gives the verdict, and one that misses leads to the next.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define SIEVE_TESTS 4

enum sieve_verdict {
    SIEVE_REJECTS,
    SIEVE_ACCEPTS,
    SIEVE_CANNOT_TELL,
};

/* It hits if (values[slot] & mask) - low <= span, in wrapping arithmetic. */
struct sieve_test {
    uint64_t mask, low, span;
    uint32_t slot;
    uint32_t verdict; /* enum sieve_verdict */
};

struct sieve {
    struct sieve_test tests[SIEVE_TESTS];
    uint64_t last_verdict; /* if none hits */
};

/* From what filter_link() made. An event that passes gets `acceptance`. False if it is of no use.
 */
bool sieve_make(struct sieve *sieve, const void *linked, enum sieve_verdict acceptance);
