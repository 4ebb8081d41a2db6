#include "views/sql/ranking.h"

#define SIGN (UINT64_C(1) << 63)

enum {
    MOST_IN_MEMORY = 1 << 18,
    /* Counting by a wide digit takes fewer passes, but has more counters to clear. */
    WIDE_DIGIT_BITS = 16,
    NARROW_DIGIT_BITS = 4,
};

union number_bits {
    uint64_t bits;
    double real;
};

static struct error *add_bits(struct ranking *ranking, uint64_t bits)
{
    if (ranking->latest.count == MOST_IN_MEMORY) {
        TRY(spill_append(&ranking->earlier, ranking->latest.items, MOST_IN_MEMORY * sizeof bits));
        ranking->latest.count = 0;
    }
    *VECTOR_ADD(&ranking->latest) = bits;
    ranking->count++;
    return NULL;
}

struct error *ranking_add_real(struct ranking *ranking, double real)
{
    return add_bits(ranking, (union number_bits){.real = real}.bits);
}

struct error *ranking_add_integer(struct ranking *ranking, int64_t integer)
{
    if (ranking->integer_count < ranking->count)
        return ranking_add_real(ranking, (double)integer);
    TRY(add_bits(ranking, integer));
    ranking->integer_count++;
    return NULL;
}

/* Keys, as unsigned integers, are in the order of their numbers. */
static inline uint64_t key_of(const struct ranking *ranking, uint64_t index, uint64_t bits)
{
    if (ranking->integer_count == ranking->count)
        return bits ^ SIGN;
    if (index < ranking->integer_count)
        bits = (union number_bits){.real = (double)(int64_t)bits}.bits;
    return bits & SIGN ? ~bits : bits | SIGN;
}

/* One pass, which counts the keys that start with the digits found so far by their next digit. */
struct digit_count {
    uint64_t found, found_mask;
    unsigned shift;
    uint64_t *counts;
};

static void count_digits(const struct ranking *ranking, const struct digit_count *pass,
                         uint64_t first, const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const uint64_t key = key_of(ranking, first + i, numbers[i]);

        if ((key & pass->found_mask) == pass->found)
            pass->counts[(key & ~pass->found_mask) >> pass->shift]++;
    }
}

struct error *ranking_find(const struct ranking *ranking, uint64_t rank, struct row_cell *number)
{
    const unsigned digit_bits = ranking->count > 4096 ? WIDE_DIGIT_BITS : NARROW_DIGIT_BITS;
    const uint64_t spilled = ranking->count - ranking->latest.count;
    AUTO_FREE uint64_t *counts = allocate(1 << digit_bits, sizeof *counts);
    AUTO_FREE uint64_t *block = spilled ? allocate(MOST_IN_MEMORY, sizeof *block) : NULL;
    struct digit_count pass = {.shift = 64, .counts = counts};

    while (pass.shift) {
        uint64_t digit = 0;

        pass.shift -= digit_bits;
        memset(counts, 0, sizeof *counts << digit_bits);
        for (uint64_t first = 0; first < spilled; first += MOST_IN_MEMORY) {
            TRY(spill_read(&ranking->earlier, first * sizeof *block, block,
                           MOST_IN_MEMORY * sizeof *block));
            count_digits(ranking, &pass, first, block, MOST_IN_MEMORY);
        }
        count_digits(ranking, &pass, spilled, ranking->latest.items, ranking->latest.count);
        while (rank > counts[digit])
            rank -= counts[digit++];
        pass.found |= digit << pass.shift;
        pass.found_mask = UINT64_MAX << pass.shift;
    }
    if (ranking->integer_count == ranking->count)
        *number = integer_cell((int64_t)(pass.found ^ SIGN));
    else
        *number = (struct row_cell){
            CELL_REAL,
            .real = (union number_bits){pass.found & SIGN ? pass.found ^ SIGN : ~pass.found}.real};
    return NULL;
}

void ranking_free(struct ranking *ranking)
{
    spill_close(&ranking->earlier);
    VECTOR_FREE(&ranking->latest);
}
