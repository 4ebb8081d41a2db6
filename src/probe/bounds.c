#include "probe/bounds.h"

#include "shared/description.h"

/* The low bits of `version`. No thread waits for another, which may be frozen. */
enum {
    IS_VALID = 1,
    IS_BEING_WRITTEN = 2,
    IS_SPOILT = 4, /* while it was being written, by a thread that may have later rules */
    NEXT_VERSION = 8,
};

/* An event that passes the filter misses every test that rejects, up to one that does not. */
static bool derive(const struct site_plan *plan, struct sillage_bounds *bounds)
{
    bool has_any = false;

    for (int index = 0; index < SILLAGE_BOUNDED_VALUES; index++)
        bounds->of[index] = (struct sillage_range){0, UINT64_MAX};
    if (!plan->has_sieve || plan->differs_by_process)
        return false;

    const struct sieve *sieve = sieve_of(plan);
    for (const struct sieve_test *test = sieve->tests;
         test < sieve->tests + SIEVE_TESTS && test->verdict == SIEVE_REJECTS; test++) {
        if (test->mask != UINT64_MAX || test->slot >= SILLAGE_BOUNDED_VALUES)
            continue;

        const struct sillage_range passing = {test->low + test->span + 1, ~test->span - 1};
        if (passing.span < bounds->of[test->slot].span)
            bounds->of[test->slot] = passing;
        has_any = true;
    }
    return has_any;
}

void bounds_update(const struct sillage_description *description, const struct site_plan *plan,
                   const uint32_t *gate, uint32_t token)
{
    const struct sillage_long_description *whole = description_as_long(description);
    struct sillage_bounds *const bounds = whole ? whole->bounds : NULL;
    struct sillage_bounds wanted;

    if (!bounds)
        return;

    const bool has_any = derive(plan, &wanted);
    uint32_t found = LOAD(&bounds->version, SEQ_CST), own;
    do {
        if (!has_any && !(found & (IS_VALID | IS_BEING_WRITTEN)))
            return;
        own = found & IS_BEING_WRITTEN ? found | IS_SPOILT
                                       : (found & ~IS_VALID) + NEXT_VERSION + IS_BEING_WRITTEN;
    } while (!CAS(&bounds->version, &found, own, SEQ_CST, SEQ_CST));
    if (own & IS_SPOILT)
        return;

    for (int index = 0; index < SILLAGE_BOUNDED_VALUES; index++) {
        STORE(&bounds->of[index].low, wanted.of[index].low, RELEASE);
        STORE(&bounds->of[index].span, wanted.of[index].span, RELEASE);
    }
    /* Whoever has later rules has either changed the gate by now, or will come here. */
    const uint32_t unlocked = own - IS_BEING_WRITTEN;
    if (!has_any || LOAD(gate, SEQ_CST) != token ||
        !CAS(&bounds->version, &own, unlocked | IS_VALID, SEQ_CST, RELAXED))
        STORE(&bounds->version, unlocked, SEQ_CST);
}
