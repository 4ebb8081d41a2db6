/*
 * Private to <sillage.h>: what its macros expand to.
 *
 * A field is the list (KIND, "name", id, (value), extra). An event goes over its fields three
 * times: to check their types, to describe them, and to store their values. The first pass defines
 * `id` as the value's traits, so two fields of one name do not compile either.
 */
#ifndef SILLAGE_EXPAND_H
#define SILLAGE_EXPAND_H

#include <sillage/each.h>
#include <sillage/shortcuts.h>

/* A type's traits are a constant that holds an enum sillage_type, or 0, and a size. */
#define SILLAGE_TRAITS_(type, size) ((type) | (size) << 4)
#define SILLAGE_TYPE_OF_(traits) ((traits)&15)
#define SILLAGE_SIZE_OF_(traits) ((traits) >> 4)
#define SILLAGE_IS_(traits, type) (SILLAGE_TYPE_OF_(traits) == SILLAGE_TYPE_##type)
#define SILLAGE_TYPE_POINTER_ 14
#define SILLAGE_TYPE_CHARACTERS_ 15 /* a pointer to them */
#define SILLAGE_IS_INTEGER_(traits)                                    \
    ((SILLAGE_IS_(traits, SIGNED) || SILLAGE_IS_(traits, UNSIGNED)) && \
     SILLAGE_SIZE_OF_(traits) <= 8)
#define SILLAGE_IS_POINTER_(traits) (SILLAGE_TYPE_OF_(traits) >= SILLAGE_TYPE_POINTER_)

#ifdef __cplusplus
#include <sillage/expand_cxx.h>
#else
#include <sillage/expand_c.h>
#endif

/* clang-format off */

/* The first pass. */
#define SILLAGE_CHECK_(kind, name, id, value, extra) SILLAGE_CHECK_##kind(name, id, value, extra)
#define SILLAGE_CHECK_OTHER_(item) \
    SILLAGE_ASSERT_(sizeof(#item) == 1, "sillage: " #item " is not a field; " \
                    "write one as sillage_int(name, value), sillage_string(name, value), ...");
#define SILLAGE_CHECK_EXCESS_(item) \
    SILLAGE_ASSERT_(sizeof(#item) == 1, "sillage: an event has at most 32 fields");
#define SILLAGE_REQUIRE_(name, id, value, condition, what) \
    SILLAGE_DEFINE_TRAITS_(id, value) \
    SILLAGE_ASSERT_(condition, "sillage: the field " name " must be " what);

#define SILLAGE_CHECK_INT_(name, id, value, extra) \
    SILLAGE_REQUIRE_(name, id, value, SILLAGE_IS_INTEGER_(id), "an integer of at most 64 bits")
#define SILLAGE_CHECK_HEX_(name, id, value, extra) \
    SILLAGE_REQUIRE_(name, id, value, SILLAGE_IS_INTEGER_(id) || SILLAGE_IS_POINTER_(id), \
                     "an integer or a pointer")
#define SILLAGE_CHECK_ID_ SILLAGE_CHECK_HEX_
#define SILLAGE_CHECK_BOOL_(name, id, value, extra) \
    SILLAGE_REQUIRE_(name, id, value, SILLAGE_IS_INTEGER_(id) || SILLAGE_IS_POINTER_(id), \
                     "a boolean, an integer or a pointer")
#define SILLAGE_CHECK_FLOAT_(name, id, value, extra) \
    SILLAGE_REQUIRE_(name, id, value, SILLAGE_IS_(id, FLOAT), "a float or a double")
#define SILLAGE_CHECK_NUMBER_(name, id, value, extra) \
    SILLAGE_REQUIRE_(name, id, value, SILLAGE_IS_INTEGER_(id) || SILLAGE_IS_(id, FLOAT), "a number")
#define SILLAGE_CHECK_STRING_(name, id, value, extra) \
    SILLAGE_REQUIRE_(name, id, value, SILLAGE_IS_(id, CHARACTERS_) || SILLAGE_IS_(id, STRING), \
                     "a string")
#define SILLAGE_CHECK_TEXT_(name, id, value, length) \
    SILLAGE_REQUIRE_(name, id, value, SILLAGE_IS_(id, CHARACTERS_), "a pointer to characters") \
    SILLAGE_CHECK_INT_("length of " name, id##_length_, length, )
#define SILLAGE_CHECK_BYTES_(name, id, value, length) \
    SILLAGE_REQUIRE_(name, id, value, SILLAGE_IS_POINTER_(id), "a pointer") \
    SILLAGE_CHECK_INT_("length of " name, id##_length_, length, )
#define SILLAGE_CHECK_ARRAY_(name, id, value, length) \
    SILLAGE_REQUIRE_(name, id##_pointer_, value, SILLAGE_IS_POINTER_(id##_pointer_), \
                     "an array or a pointer") \
    SILLAGE_REQUIRE_(name, id, (*value), SILLAGE_IS_INTEGER_(id) || \
                     (SILLAGE_IS_(id, FLOAT) && SILLAGE_SIZE_OF_(id) <= 8), \
                     "an array of integers, floats or doubles") \
    SILLAGE_CHECK_INT_("length of " name, id##_length_, length, )
#define SILLAGE_CHECK_ENUM_(name, id, value, labels) \
    SILLAGE_CHECK_INT_(name, id, value, ) \
    SILLAGE_ASSERT_(sizeof labels >= sizeof(struct sillage_enumerator), \
                    "sillage: the labels of " name " must be an array of sillage_enumerator");

/* The second pass gives the initializer of each struct sillage_field. */
#define SILLAGE_DESCRIBE_(kind, name, id, value, extra) {name, SILLAGE_DESCRIBE_##kind(id, extra)},
#define SILLAGE_DESCRIBE_OTHER_(item)
#define SILLAGE_DESCRIBE_EXCESS_(item)
#define SILLAGE_SINGLE_(type, size, flags) type, size, SILLAGE_SHAPE_SINGLE, 0, flags, 0, 0, NULL
#define SILLAGE_SEQUENCE_(type, size, flags) \
    type, size, SILLAGE_SHAPE_SEQUENCE, 4, flags, 0, 0, NULL

#define SILLAGE_DESCRIBE_NUMBER_(id, extra) \
    SILLAGE_SINGLE_(SILLAGE_TYPE_OF_(id), SILLAGE_SIZE_OF_(id) < 8 ? SILLAGE_SIZE_OF_(id) : 8, 0)
#define SILLAGE_DESCRIBE_INT_ SILLAGE_DESCRIBE_NUMBER_
#define SILLAGE_DESCRIBE_FLOAT_ SILLAGE_DESCRIBE_NUMBER_
#define SILLAGE_DESCRIBE_HEX_(id, extra) \
    SILLAGE_SINGLE_(SILLAGE_IS_(id, SIGNED) ? SILLAGE_TYPE_SIGNED : SILLAGE_TYPE_UNSIGNED, \
                    SILLAGE_SIZE_OF_(id), SILLAGE_FIELD_HEX)
#define SILLAGE_DESCRIBE_ID_(id, extra) \
    SILLAGE_SINGLE_(SILLAGE_IS_(id, SIGNED) ? SILLAGE_TYPE_SIGNED : SILLAGE_TYPE_UNSIGNED, \
                    SILLAGE_SIZE_OF_(id), SILLAGE_IS_POINTER_(id) ? SILLAGE_FIELD_HEX : 0)
#define SILLAGE_DESCRIBE_BOOL_(id, extra) SILLAGE_SINGLE_(SILLAGE_TYPE_BOOL, 1, 0)
#define SILLAGE_DESCRIBE_STRING_(id, extra) SILLAGE_SINGLE_(SILLAGE_TYPE_STRING, 0, 0)
#define SILLAGE_DESCRIBE_TEXT_(id, extra) \
    SILLAGE_SEQUENCE_(SILLAGE_TYPE_UNSIGNED, 1, SILLAGE_FIELD_TEXT)
#define SILLAGE_DESCRIBE_BYTES_(id, extra) \
    SILLAGE_SEQUENCE_(SILLAGE_TYPE_UNSIGNED, 1, SILLAGE_FIELD_HEX)
#define SILLAGE_DESCRIBE_ARRAY_(id, extra) \
    SILLAGE_SEQUENCE_(SILLAGE_TYPE_OF_(id), SILLAGE_SIZE_OF_(id), 0)
#define SILLAGE_DESCRIBE_ENUM_(id, labels) \
    SILLAGE_TYPE_OF_(id), SILLAGE_SIZE_OF_(id), SILLAGE_SHAPE_SINGLE, 0, 0, \
    sizeof labels / sizeof *labels, 0, labels

#define SILLAGE_COUNT_(kind, name, id, value, extra) + 1
#define SILLAGE_COUNT_OTHER_(item)
#define SILLAGE_COUNT_EXCESS_(item)

/*
 * The third pass is one comma expression with the call that records, so that the values are
 * evaluated in order and C++ temporaries outlive the call.
 */
#define SILLAGE_STORE_(kind, name, id, value, extra) SILLAGE_STORE_##kind(id, value, extra),
#define SILLAGE_STORE_OTHER_(item)
#define SILLAGE_STORE_EXCESS_(item)
#define SILLAGE_PUT_(member, value) (void)(sillage_next_++->member = value)

#define SILLAGE_STORE_INT_(id, value, extra) SILLAGE_PUT_INTEGER_((uint64_t)value)
#define SILLAGE_STORE_HEX_ SILLAGE_STORE_INT_
#define SILLAGE_STORE_ID_ SILLAGE_STORE_INT_
#define SILLAGE_STORE_ENUM_ SILLAGE_STORE_INT_
#define SILLAGE_STORE_BOOL_(id, value, extra) SILLAGE_PUT_INTEGER_((uint64_t)value != 0)
#define SILLAGE_STORE_FLOAT_(id, value, extra) \
    (SILLAGE_SIZE_OF_(id) == 4 ? SILLAGE_PUT_(f32, (float)value) : SILLAGE_PUT_(f64, (double)value))
#define SILLAGE_STORE_NUMBER_(id, value, extra) \
    (SILLAGE_IS_(id, FLOAT) ? SILLAGE_STORE_FLOAT_(id, value, ) : SILLAGE_STORE_INT_(id, value, ))
#define SILLAGE_STORE_STRING_(id, value, extra) SILLAGE_PUT_(string, SILLAGE_C_STRING_(value))
#define SILLAGE_STORE_ARRAY_(id, value, length) \
    (void)(sillage_next_[1].elements = (const void *)value), \
    (void)(sillage_next_[0].u = sillage_length_((int64_t)length)), (void)(sillage_next_ += 2)
#define SILLAGE_STORE_TEXT_ SILLAGE_STORE_ARRAY_
#define SILLAGE_STORE_BYTES_ SILLAGE_STORE_ARRAY_

#define SILLAGE_VALUE_COUNT_(kind, name, id, value, extra) + 1 + (sizeof(#extra) > 1)
#define SILLAGE_VALUE_COUNT_OTHER_(item)
#define SILLAGE_VALUE_COUNT_EXCESS_(item)

/* `identifier` joins the provider and the name, which proves that they are identifiers. */
#define SILLAGE_CHECK_EVENT_(name, identifier, level) \
    enum { sillage_event_##identifier }; \
    SILLAGE_ASSERT_(sizeof(name) <= SILLAGE_MAX_NAME + 1, "sillage: the name is too long"); \
    SILLAGE_ASSERT_((unsigned)(level) <= SILLAGE_DEBUG, \
                    "sillage: the level must be a constant such as SILLAGE_WARNING");

#ifdef SILLAGE_DISABLE
/* The code is dead but still compiled, so that types are checked and variables are used. */
#undef SILLAGE_DEFINE_SITE_
#define SILLAGE_DEFINE_SITE_(name, level, uri, count, ...) \
    struct sillage_site *const sillage_site_ __attribute__((unused)) = NULL; \
    struct sillage_bounds *const sillage_bounds_ __attribute__((unused)) = NULL; \
    if (0) { \
        const struct sillage_field sillage_fields_[] __attribute__((unused)) = {__VA_ARGS__}; \
    }
#define SILLAGE_ENABLED_(site, hash) 0
#else
#define SILLAGE_ENABLED_(site, hash) __builtin_expect(sillage_is_enabled_(site, hash), 0)
#endif

/* The `ip` context is the return address, which a tail call would take from the caller. */
#define SILLAGE_NO_TAIL_CALL_ __asm__ __volatile__("")

#define SILLAGE_NO_FIELD_ {NULL, SILLAGE_SINGLE_(0, 0, 0)}

#define SILLAGE_EVENT_(name, identifier, level, uri, ...) \
    SILLAGE_RECORD_(name, _##identifier, level, uri, \
                    sillage_site_emit(sillage_site_, sillage_values_), __VA_ARGS__)

#define SILLAGE_RECORD_(name, identifier, level, uri, call, ...) \
    do { \
        SILLAGE_CHECK_EVENT_(name, _##identifier, level) \
        SILLAGE_EACH_(SILLAGE_CHECK_, __VA_ARGS__) \
        SILLAGE_DEFINE_SITE_(name, level, uri, 0 SILLAGE_EACH_(SILLAGE_COUNT_, __VA_ARGS__), \
                             SILLAGE_EACH_(SILLAGE_DESCRIBE_, __VA_ARGS__) SILLAGE_NO_FIELD_) \
        if (SILLAGE_ENABLED_(sillage_site_, SILLAGE_HASH_(name, SILLAGE_MARK_AT_(level)))) { \
            union sillage_value \
                sillage_values_[SILLAGE_BOUNDED_VALUES \
                                SILLAGE_EACH_(SILLAGE_VALUE_COUNT_, __VA_ARGS__)]; \
            union sillage_value *sillage_next_ = sillage_values_; \
            SILLAGE_DECLARE_HELD_; \
            SILLAGE_EACH_(SILLAGE_STORE_, __VA_ARGS__) \
            SILLAGE_IF_IN_BOUNDS_(call); \
        } \
    } while (0)

#define SILLAGE_MESSAGE_(name, identifier, level, ...) \
    do { \
        SILLAGE_CHECK_EVENT_(name, _##identifier, level) \
        SILLAGE_DEFINE_SITE_(name, level, NULL, 1, {"msg", SILLAGE_DESCRIBE_STRING_(, )}, \
                             SILLAGE_NO_FIELD_) \
        if (SILLAGE_ENABLED_(sillage_site_, SILLAGE_HASH_(name, SILLAGE_MARK_AT_(level)))) { \
            sillage_site_printf(sillage_site_, __VA_ARGS__); \
            SILLAGE_NO_TAIL_CALL_; \
        } \
    } while (0)

/* Only `scope##_state` has its address taken for good, so a span that is off touches no memory. */
#define SILLAGE_SPAN_(name, identifier, scope, ...) \
    SILLAGE_SCOPE_(name, _##identifier, scope, __VA_ARGS__)
#define SILLAGE_SCOPE_(name, identifier, scope, ...) \
    struct sillage_scope scope##_state __attribute__((unused)); \
    struct sillage_block_ scope __attribute__((cleanup(sillage_leave_block_), unused)) = \
        {NULL, NULL, SILLAGE_HASH_(name "_end", SILLAGE_MARK_AT_(SILLAGE_TRACE))}; \
    do { \
        struct sillage_site *sillage_end_; \
        { \
            SILLAGE_DEFINE_SITE_(name "_end", SILLAGE_TRACE, SILLAGE_URI_SCOPE_END, 0, \
                                 SILLAGE_NO_FIELD_) \
            sillage_end_ = sillage_site_; \
        } \
        SILLAGE_RECORD_(name "_begin", _##identifier, SILLAGE_TRACE, SILLAGE_URI_SCOPE_BEGIN, \
                        sillage_scope_begin(sillage_site_, sillage_values_, \
                                            scope.begun = &scope##_state, \
                                            scope.end = sillage_end_), \
                        __VA_ARGS__); \
        scope.end = sillage_end_; \
    } while (0)

/* clang-format on */

#ifdef __cplusplus
extern "C" {
#endif

/* Records an event whose one field is a string. Call it after sillage_site_enabled(). */
SILLAGE_API void sillage_site_printf(struct sillage_site *site, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#ifdef __cplusplus
}
#endif

SILLAGE_INLINE_ uint64_t sillage_length_(int64_t length)
{
    return length < 0 ? 0 : (uint64_t)length;
}

SILLAGE_INLINE_ int sillage_is_enabled_(struct sillage_site *site, uint64_t hash)
{
    const int answer = sillage_ask_slot_(site, hash);

    return answer < 0 ? sillage_site_enabled(site) : answer;
}

struct sillage_block_ {
    struct sillage_site *end;    /* NULL if a field threw an exception, so the span never began */
    struct sillage_scope *begun; /* NULL if the beginning was off */
    uint64_t end_hash;
};

SILLAGE_INLINE_ void sillage_leave_block_(const struct sillage_block_ *block
                                          __attribute__((unused)))
{
#ifndef SILLAGE_DISABLE
    if (__builtin_expect(block->begun != NULL, 0)) {
        sillage_scope_end(block->end, block->begun);
    } else if (block->end && SILLAGE_ENABLED_(block->end, block->end_hash)) {
        sillage_scope_end_alone(block->end);
        SILLAGE_NO_TAIL_CALL_;
    }
#endif
}

#endif
