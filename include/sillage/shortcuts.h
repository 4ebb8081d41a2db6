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

/* The table is in a group of which the linker keeps one. A weak variable would stay in each file.
 */
static __attribute__((constructor, no_instrument_function)) void sillage_load_marks_(void)
{
    /* clang-format off */
    __asm__(".ifndef sillage_marks_\n"
            ".pushsection .bss.sillage_marks_, \"awG\", %nobits, sillage_marks_, comdat\n"
            ".weak sillage_marks_\n"
            ".hidden sillage_marks_\n"
            ".type sillage_marks_, %object\n"
            ".size sillage_marks_, " SILLAGE_NUMBER_(SILLAGE_MARKS_SIZE_) "\n"
            ".balign " SILLAGE_NUMBER_(SILLAGE_MARKS_ALIGNMENT_) "\n"
            "sillage_marks_: .zero " SILLAGE_NUMBER_(SILLAGE_MARKS_SIZE_) "\n"
            ".popsection\n"
            ".endif");
    /* clang-format on */
    if (sillage_share_marks_)
        sillage_share_marks_(sillage_marks_);
}

#define SILLAGE_IS_MARKED_(hash, slot)                                                     \
    (__builtin_constant_p(hash) && (hash) &&                                               \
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

/* The integers that may have bounds. They stay in registers until the event has passed those. */
struct sillage_held_ {
    uint64_t values[SILLAGE_BOUNDED_VALUES];
    unsigned present; /* a bit for each */
};

SILLAGE_INLINE_ void sillage_put_integer_(struct sillage_held_ *held, union sillage_value *values,
                                          ptrdiff_t index, uint64_t value)
{
    if (index < SILLAGE_BOUNDED_VALUES) {
        held->values[index] = value;
        held->present |= 1U << index;
    } else {
        values[index].u = value;
    }
}

/* Loads are in order on x86-64, and compilers join only a plain one to the arithmetic. */
#ifdef __x86_64__
#define SILLAGE_READ_BOUND_(word) (word)
#else
#define SILLAGE_READ_BOUND_(word) __atomic_load_n(&(word), __ATOMIC_ACQUIRE)
#endif

#define SILLAGE_IS_OUTSIDE_(index)                                      \
    (held->present >> (index)&1 &&                                      \
     held->values[index] - SILLAGE_READ_BOUND_(bounds->of[index].low) > \
         SILLAGE_READ_BOUND_(bounds->of[index].span))
#define SILLAGE_RELEASE_(index) \
    (void)(held->present >> (index)&1 && (values[index].u = held->values[index]))

/*
 * False if every filter is known to reject the event. Otherwise it completes the values. Ask only
 * after finding that the event is on.
 */
SILLAGE_INLINE_ int sillage_passes_bounds_(const struct sillage_bounds *bounds,
                                           const struct sillage_held_ *held,
                                           union sillage_value *values)
{
    const uint32_t version =
        held->present ? __atomic_load_n(&bounds->version, __ATOMIC_ACQUIRE) : 0;

    if (version & 1 && (SILLAGE_IS_OUTSIDE_(0) || SILLAGE_IS_OUTSIDE_(1) ||
                        SILLAGE_IS_OUTSIDE_(2) || SILLAGE_IS_OUTSIDE_(3))) {
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        if (__builtin_expect(version == SILLAGE_READ_BOUND_(bounds->version), 1))
            return 0;
    }
    SILLAGE_RELEASE_(0), SILLAGE_RELEASE_(1), SILLAGE_RELEASE_(2), SILLAGE_RELEASE_(3);
    return 1;
}

#if SILLAGE_HAS_SHORTCUTS_
#define SILLAGE_DECLARE_HELD_ struct sillage_held_ sillage_integers_ = {{0, 0, 0, 0}, 0}
#define SILLAGE_PUT_INTEGER_(value)                                                              \
    sillage_put_integer_(&sillage_integers_, sillage_values_, sillage_next_++ - sillage_values_, \
                         value)
#define SILLAGE_IS_IN_BOUNDS_ \
    sillage_passes_bounds_(sillage_bounds_, &sillage_integers_, sillage_values_)
#else
/* Without the optimiser, each event would add all of that to its function's frame. */
#define SILLAGE_DECLARE_HELD_ (void)sillage_bounds_
#define SILLAGE_PUT_INTEGER_(value) (void)(sillage_next_++->u = (value))
#define SILLAGE_IS_IN_BOUNDS_ 1
#endif

/* Compilers warn of an array that is passed with nothing set. */
#define SILLAGE_IF_IN_BOUNDS_(call)                                      \
    ((void)(sillage_next_ == sillage_values_ && (sillage_next_->u = 0)), \
     SILLAGE_IS_IN_BOUNDS_ ? call : (void)0)

#ifdef __cplusplus
}
#endif

#endif
