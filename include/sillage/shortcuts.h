/*
 * Private to Sillage's headers: how an optimised program drops an event without a call, by its mark
 * if it is off, and by its bounds if a filter rejects it.
 */
#ifndef SILLAGE_SHORTCUTS_H
#define SILLAGE_SHORTCUTS_H

#include <sillage/mark.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__OPTIMIZE__) && !defined(SILLAGE_DISABLE) && defined(__LP64__) && \
    (defined(__x86_64__) || defined(__aarch64__))
#define SILLAGE_HAS_SHORTCUTS_ 1
#define SILLAGE_HASH_(name, mark_kind) \
    sillage_hash_(name "\0\0\0\0\0\0\0", sizeof(name) - 1, mark_kind)

extern uint32_t sillage_marks_[SILLAGE_MARKS_SIZE_ / 4] __attribute__((visibility("hidden")));
/* Those who call LTTng's tracepoints need not link with libsillage. */
static void sillage_share_marks_(uint32_t *marks) __attribute__((weakref("sillage_share_marks")));

#define SILLAGE_DIGITS_(number) #number
#define SILLAGE_NUMBER_(number) SILLAGE_DIGITS_(number)

/* The table is a common symbol, because a weak one would take its room again for every file. */
static __attribute__((constructor, no_instrument_function)) void sillage_load_marks_(void)
{
    __asm__(".hidden sillage_marks_\n.comm sillage_marks_, " SILLAGE_NUMBER_(
        SILLAGE_MARKS_SIZE_) ", " SILLAGE_NUMBER_(SILLAGE_MARKS_ALIGNMENT_));
    if (sillage_share_marks_)
        sillage_share_marks_(sillage_marks_);
}

#define SILLAGE_IS_MARKED_(hash, slot) \
    (__builtin_constant_p(hash) && (hash) && \
     ((slot) = __atomic_load_n(&sillage_marks_[SILLAGE_SLOT_OF_(hash)], __ATOMIC_RELAXED), \
      __builtin_expect((slot) == SILLAGE_MARK_OF_(hash), 1)))
#else
#define SILLAGE_HAS_SHORTCUTS_ 0
#define SILLAGE_HASH_(name, mark_kind) 0
#define SILLAGE_IS_MARKED_(hash, slot) ((void)(hash), 0)
#endif

/* What sillage_site_enabled() would say: 0 or 1, or -1 if the event's slot does not tell. */
SILLAGE_INLINE_ int sillage_ask_slot_(const struct sillage_site *site, uint64_t hash)
{
    uint32_t slot = 0;

    if (SILLAGE_IS_MARKED_(hash, slot))
        return 0;
    if (SILLAGE_HAS_SHORTCUTS_ && __builtin_constant_p(hash) && hash &&
        __builtin_expect(~slot == __atomic_load_n(&site->token, __ATOMIC_ACQUIRE), 1))
        return 1;
    return -1;
}

/* The bit of a value that is an integer, if it may have bounds. */
SILLAGE_INLINE_ unsigned sillage_bit_of_(ptrdiff_t index)
{
    return index < SILLAGE_BOUNDED_VALUES ? 1U << index : 0;
}

SILLAGE_INLINE_ int sillage_is_outside_(const struct sillage_bounds *bounds,
                                        const union sillage_value *values, unsigned integers,
                                        int index)
{
    if (!(integers >> index & 1))
        return 0;
#ifdef __x86_64__
    /* Its loads are in order, and compilers join only a plain one to the arithmetic. */
    return values[index].u - bounds->of[index].low > bounds->of[index].span;
#else
    return values[index].u - __atomic_load_n(&bounds->of[index].low, __ATOMIC_ACQUIRE) >
           __atomic_load_n(&bounds->of[index].span, __ATOMIC_ACQUIRE);
#endif
}

/* Whether every filter is known to reject the event. Ask only after finding that it is on. */
SILLAGE_INLINE_ int sillage_is_rejected_(const struct sillage_bounds *bounds,
                                         const union sillage_value *values, unsigned integers)
{
    uint32_t version;

    if (!SILLAGE_HAS_SHORTCUTS_ || !integers)
        return 0;
    version = __atomic_load_n(&bounds->version, __ATOMIC_ACQUIRE);
    if (!(version & 1) || !(sillage_is_outside_(bounds, values, integers, 0) ||
                            sillage_is_outside_(bounds, values, integers, 1) ||
                            sillage_is_outside_(bounds, values, integers, 2) ||
                            sillage_is_outside_(bounds, values, integers, 3)))
        return 0;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return __builtin_expect(version == __atomic_load_n(&bounds->version, __ATOMIC_RELAXED), 1);
}

#ifdef __cplusplus
}
#endif

#endif
