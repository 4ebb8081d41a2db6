/* Private: what a provider's header becomes in the three readings of <lttng/tracepoint-event.h>. */
#ifndef SILLAGE_LTTNG_PROVIDER_H
#define SILLAGE_LTTNG_PROVIDER_H

#include <limits.h>
#include <lttng/sillage/fields.h>
#include <lttng/tracepoint.h>

#ifdef __cplusplus
extern "C++" {
#include <type_traits>
}
#define SILLAGE_TP_SIGNED_(type) ::std::is_signed<type>::value
#define SILLAGE_TP_ASSERT_ static_assert
#else
#define SILLAGE_TP_SIGNED_(type) ((type)-1 < (type)1)
#define SILLAGE_TP_ASSERT_ _Static_assert
#endif

/* The size of a string that is short enough to copy to the stack, or 0. */
SILLAGE_TP_INLINE_ size_t sillage_tp_short_size_(const char *string)
{
    const size_t size = string ? __builtin_strlen(string) + 1 : 0;

    return size <= 1024 ? size : 0;
}

/* clang-format off */

/*
 * Walks a sequence. A macro cannot call itself, so each walk is two macros that hand over to each
 * other; the one that is left at the end is pasted into a name that expands to nothing.
 */
#define SILLAGE_TP_WALK_(...) SILLAGE_TP_WALK_NOW_(__VA_ARGS__)
#define SILLAGE_TP_WALK_NOW_(...) __VA_ARGS__##END_

#define SILLAGE_TP_COUNT_(...) + 1 SILLAGE_TP_COUNT_2_
#define SILLAGE_TP_COUNT_2_(...) + 1 SILLAGE_TP_COUNT_
#define SILLAGE_TP_COUNT_END_
#define SILLAGE_TP_COUNT_2_END_

#define SILLAGE_TP_FIELD_(kind, ...) SILLAGE_TP_FIELD_##kind(__VA_ARGS__) SILLAGE_TP_FIELD_2_
#define SILLAGE_TP_FIELD_2_(kind, ...) SILLAGE_TP_FIELD_##kind(__VA_ARGS__) SILLAGE_TP_FIELD_
#define SILLAGE_TP_FIELD_END_
#define SILLAGE_TP_FIELD_2_END_

#define SILLAGE_TP_STORE_(kind, ...) SILLAGE_TP_STORE_##kind(__VA_ARGS__), SILLAGE_TP_STORE_2_
#define SILLAGE_TP_STORE_2_(kind, ...) SILLAGE_TP_STORE_##kind(__VA_ARGS__), SILLAGE_TP_STORE_
#define SILLAGE_TP_STORE_END_
#define SILLAGE_TP_STORE_2_END_

#define SILLAGE_TP_CALLS_(kind, name, flags, ...) \
    + SILLAGE_TP_IS_CALL_(kind, __VA_ARGS__) SILLAGE_TP_CALLS_2_
#define SILLAGE_TP_CALLS_2_(kind, name, flags, ...) \
    + SILLAGE_TP_IS_CALL_(kind, __VA_ARGS__) SILLAGE_TP_CALLS_
#define SILLAGE_TP_CALLS_END_
#define SILLAGE_TP_CALLS_2_END_

#define SILLAGE_TP_LABEL_(...) SILLAGE_TP_ADD_LABEL_(__VA_ARGS__) SILLAGE_TP_LABEL_2_
#define SILLAGE_TP_LABEL_2_(...) SILLAGE_TP_ADD_LABEL_(__VA_ARGS__) SILLAGE_TP_LABEL_
#define SILLAGE_TP_LABEL_END_
#define SILLAGE_TP_LABEL_2_END_

/* Each field's struct sillage_field. */
#define SILLAGE_TP_INTEGER_(type) \
    SILLAGE_TP_SIGNED_(type) ? SILLAGE_TYPE_SIGNED : SILLAGE_TYPE_UNSIGNED, sizeof(type)
#define SILLAGE_TP_FIELD_INTEGER_(name, flags, type, value) \
    {#name, SILLAGE_TP_INTEGER_(type), SILLAGE_SHAPE_SINGLE, 0, flags, 0, 0, NULL},
#define SILLAGE_TP_FIELD_FLOAT_(name, flags, type, value) \
    {#name, SILLAGE_TYPE_FLOAT, sizeof(type) == 4 ? 4 : 8, SILLAGE_SHAPE_SINGLE, 0, flags, 0, 0, \
     NULL},
#define SILLAGE_TP_FIELD_STRING_(name, flags, value) \
    {#name, SILLAGE_TYPE_STRING, 0, SILLAGE_SHAPE_SINGLE, 0, flags, 0, 0, NULL},
#define SILLAGE_TP_FIELD_ARRAY_(name, flags, type, value, count) \
    {#name, SILLAGE_TP_INTEGER_(type), SILLAGE_SHAPE_ARRAY, 0, flags, (uint32_t)count, 0, NULL},
#define SILLAGE_TP_FIELD_SEQUENCE_(name, flags, type, value, count_type, count) \
    {#name, SILLAGE_TP_INTEGER_(type), SILLAGE_SHAPE_SEQUENCE, sizeof(count_type), flags, 0, 0, \
     NULL},
#define SILLAGE_TP_FIELD_ENUM_(name, flags, type, value, provider, labels) \
    {#name, SILLAGE_TP_INTEGER_(type), SILLAGE_SHAPE_SINGLE, 0, flags, \
     SILLAGE_TP_LENGTH_(SILLAGE_TP_NAME_(labels_of, provider, labels)), 0, \
     SILLAGE_TP_NAME_(labels_of, provider, labels)},
#define SILLAGE_TP_FIELD_UNUSED_(name, flags, value)

/* Arrays have one spare element, since none may be empty. */
#define SILLAGE_TP_LENGTH_(array) (sizeof(array) / sizeof *(array) - 1)

/* Each field's values. */
#define SILLAGE_TP_PUT_(member, value) (void)(sillage_next_++->member = value)
#define SILLAGE_TP_STORE_INTEGER_(name, flags, type, value) \
    SILLAGE_PUT_INTEGER_((uint64_t)(type)value)
#define SILLAGE_TP_STORE_FLOAT_(name, flags, type, value) \
    (sizeof(type) == 4 ? SILLAGE_TP_PUT_(f32, (float)value) : SILLAGE_TP_PUT_(f64, (double)value))
#define SILLAGE_TP_STORE_ARRAY_(name, flags, type, value, count) \
    SILLAGE_TP_PUT_(elements, (const void *)value)
#define SILLAGE_TP_STORE_SEQUENCE_(name, flags, type, value, count_type, count) \
    SILLAGE_TP_PUT_(u, (uint64_t)(count_type)count & UINT64_MAX >> (64 - 8 * sizeof(count_type))), \
    SILLAGE_TP_PUT_(elements, (const void *)value)
#define SILLAGE_TP_STORE_ENUM_(name, flags, type, value, provider, labels) \
    SILLAGE_TP_STORE_INTEGER_(name, flags, type, value)
#define SILLAGE_TP_STORE_UNUSED_(name, flags, value) (1 ? (void)0 : (void)value)

/*
 * LTTng copies a string before it evaluates the next, so two fields may both call a function that
 * returns a static buffer, such as inet_ntoa(). Where an event has several strings whose text holds
 * a parenthesis, they are copied too. The compiler settles that condition.
 */
#define SILLAGE_TP_IS_CALL_(kind, ...) \
    (__builtin_strcmp(#kind, "STRING_") == 0 && __builtin_strchr(&#__VA_ARGS__[1], '('))
#define SILLAGE_TP_STORE_STRING_(name, flags, value) \
    SILLAGE_TP_PUT_(string, (const char *)value), \
    (void)(sillage_calls_ > 1 && SILLAGE_TP_IS_CALL_(STRING_, value) && \
           (sillage_size_ = sillage_tp_short_size_(sillage_next_[-1].string)) && \
           (sillage_next_[-1].string = (const char *)__builtin_memcpy( \
                __builtin_alloca(sillage_size_), sillage_next_[-1].string, sillage_size_)))

/*
 * The first reading defines the descriptions and the probes. The values are gathered in one
 * expression with the call that records them, so C++ temporaries outlive that call.
 */
#define SILLAGE_TP_PROBES_ENUM_(provider, name, values) \
    static struct sillage_enumerator SILLAGE_TP_NAME_(labels_of, provider, name)[ \
        1 SILLAGE_TP_WALK_(SILLAGE_TP_COUNT_ values)];

#define SILLAGE_TP_PROBES_CLASS_(provider, name, arguments, fields) \
    static const struct sillage_field SILLAGE_TP_NAME_(fields_of, provider, name)[] \
        __attribute__((unused)) = { \
            SILLAGE_TP_WALK_(SILLAGE_TP_FIELD_ fields) {NULL, 0, 0, 0, 0, 0, 0, 0, NULL}}; \
    static __inline__ __attribute__((unused)) lttng_ust_notrace void \
    SILLAGE_TP_NAME_(class, provider, name)(const struct sillage_bounds *sillage_bounds_, \
                                            struct sillage_site *sillage_site_, \
                                            const void *sillage_caller_, \
                                            const void *sillage_return_ \
                                            SILLAGE_TP_PARAMETERS_(arguments)) \
    { \
        union sillage_value sillage_values_[SILLAGE_BOUNDED_VALUES + \
                                            2 * (0 SILLAGE_TP_WALK_(SILLAGE_TP_COUNT_ fields))]; \
        union sillage_value *sillage_next_ = sillage_values_; \
        const int sillage_calls_ __attribute__((unused)) = \
            0 SILLAGE_TP_WALK_(SILLAGE_TP_CALLS_ fields); \
        size_t sillage_size_ __attribute__((unused)); \
        SILLAGE_DECLARE_HELD_; \
        SILLAGE_TP_WALK_(SILLAGE_TP_STORE_ fields) \
        SILLAGE_IF_IN_BOUNDS_( \
            sillage_site_emit_from(sillage_site_, sillage_values_, SILLAGE_TP_IP_)); \
    }

#define SILLAGE_TP_PROBES_EVENT_(class_provider, class_name, provider, name, arguments) \
    SILLAGE_TP_ASSERT_(sizeof(SILLAGE_TP_EVENT_NAME_(provider, name)) <= SILLAGE_MAX_NAME + 1, \
                       "the tracepoint's name is too long"); \
    SILLAGE_TP_ASSERT_(SILLAGE_PASTE_(TRACEPOINT_PROVIDER_must_be_, provider), ""); \
    SILLAGE_TP_DECLARE_PROVIDED_(provider, name, arguments) \
    static struct sillage_bounds SILLAGE_TP_NAME_(bounds, provider, name); \
    struct sillage_long_description SILLAGE_TP_NAME_(description, provider, name) = { \
        {sizeof(struct sillage_long_description), SILLAGE_TRACE, \
         SILLAGE_TP_LENGTH_(SILLAGE_TP_NAME_(fields_of, class_provider, class_name)), \
         SILLAGE_TP_EVENT_NAME_(provider, name), \
         SILLAGE_TP_NAME_(fields_of, class_provider, class_name), NULL}, \
        &SILLAGE_TP_NAME_(bounds, provider, name), SILLAGE_MARK_AT_ANY_LEVEL_}; \
    void SILLAGE_TP_NAME_(emit, provider, name) SILLAGE_TP_PROBE_PARAMETERS_(arguments) \
    { \
        SILLAGE_TP_NAME_(class, class_provider, class_name)( \
            &SILLAGE_TP_NAME_(bounds, provider, name), sillage_site_, sillage_caller_, \
            __builtin_return_address(0) SILLAGE_TP_ARGUMENTS_(arguments)); \
    } \
    static struct sillage_tp_event SILLAGE_TP_NAME_(event, provider, name) = { \
        {SILLAGE_TP_EVENT_NAME_(provider, name), SILLAGE_TP_SIGNATURE_(arguments)}, \
        (sillage_tp_probe)SILLAGE_TP_NAME_(emit, provider, name), \
        SILLAGE_SITE_INIT(&SILLAGE_TP_NAME_(description, provider, name).base)};

#define SILLAGE_TP_PROBES_SET_(provider, name, member, value)

/* The second is the body of a function that sets what is not known where an event is defined. */
#define SILLAGE_TP_SETUP_ENUM_(provider, name, values) \
    { \
        struct sillage_enumerator *sillage_next_ __attribute__((unused)) = \
            SILLAGE_TP_NAME_(labels_of, provider, name); \
        int64_t sillage_following_ __attribute__((unused)) = 0; \
        SILLAGE_TP_WALK_(SILLAGE_TP_LABEL_ values) \
    }
#define SILLAGE_TP_ADD_LABEL_(text, from, to) \
    sillage_next_->label = text; \
    sillage_next_->first = from; \
    sillage_following_ = (int64_t)((uint64_t)(sillage_next_++->last = to) + 1);
#define SILLAGE_TP_SETUP_CLASS_(provider, name, arguments, fields)
#define SILLAGE_TP_SETUP_EVENT_(class_provider, class_name, provider, name, arguments)
#define SILLAGE_TP_SETUP_SET_(provider, name, member, value) \
    SILLAGE_TP_NAME_(description, provider, name).base.member = value;

/* The third lists the events. */
#define SILLAGE_TP_LIST_ENUM_(provider, name, values)
#define SILLAGE_TP_LIST_CLASS_(provider, name, arguments, fields)
#define SILLAGE_TP_LIST_EVENT_(class_provider, class_name, provider, name, arguments) \
    &SILLAGE_TP_NAME_(event, provider, name),
#define SILLAGE_TP_LIST_SET_(provider, name, member, value)

/* A name that belongs to the provider that is being read. */
#define SILLAGE_TP_OWN_(what) SILLAGE_TP_NAME_(what, SILLAGE_TP_PROVIDER_, own)

/* clang-format on */

#endif
