/* Turns the first steps of a linked filter into a sieve. */
#include "shared/filter/sieve.h"

#include "shared/filter/step.h"

/* One that hits when the step's result is `outcome`. The step must be able to give that. */
static struct sieve_test test_for(const struct filter_step *step, bool outcome,
                                  enum sieve_verdict verdict)
{
    return (struct sieve_test){step->mask, outcome ? step->low : step->low + step->span + 1,
                               outcome ? step->span : ~step->span - 1, step->slot, verdict};
}

bool sieve_make(struct sieve *sieve, const void *linked, enum sieve_verdict acceptance)
{
    const struct filter_step *const steps = linked, *step = steps;
    unsigned count = 0;

    sieve->last_verdict = SIEVE_CANNOT_TELL;
    while (count < SIEVE_TESTS && step->code == STEP_TEST && step->span != UINT64_MAX) {
        const bool rejects = step->next[false] == STEP_END, accepts = step->next[true] == STEP_END;

        if (!rejects && !accepts)
            break;
        sieve->tests[count++] = test_for(step, !rejects, rejects ? SIEVE_REJECTS : acceptance);
        if (rejects && accepts) {
            sieve->last_verdict = acceptance;
            break;
        }
        step = steps + step->next[rejects];
    }
    for (unsigned rest = count; rest < SIEVE_TESTS; rest++)
        sieve->tests[rest] = (struct sieve_test){.verdict = sieve->last_verdict};
    return count;
}
