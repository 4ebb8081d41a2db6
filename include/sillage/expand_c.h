/* Private to <sillage.h>: how C finds a value's traits, and keeps and lists a site. */
#ifndef SILLAGE_EXPAND_C_H
#define SILLAGE_EXPAND_C_H

#include <sillage/event.h>

/* clang-format off */
#define SILLAGE_ASSERT_ _Static_assert
#define SILLAGE_C_STRING_(value) (const char *)value

/* _Generic knows no type for a bit-field, so the compiler's classes of types are used. */
#define SILLAGE_CLASS_(type) __builtin_classify_type(*(type *)0)
#define SILLAGE_INTEGRAL_(type) (SILLAGE_CLASS_(type) >= 1 && SILLAGE_CLASS_(type) <= 4)
#define SILLAGE_SIGNED_(type) \
    ((__typeof__(__builtin_choose_expr(SILLAGE_INTEGRAL_(type), *(type *)0, 0)))-1 < 1)
#define SILLAGE_POINTS_AT_(type, target) \
    (__builtin_types_compatible_p(type, target *) || \
     __builtin_types_compatible_p(type, const target *))
#define SILLAGE_CLASSIFY_(type) \
    (SILLAGE_INTEGRAL_(type) ? (SILLAGE_SIGNED_(type) ? SILLAGE_TYPE_SIGNED \
                                                      : SILLAGE_TYPE_UNSIGNED) : \
     SILLAGE_CLASS_(type) == __builtin_classify_type(0.0) ? SILLAGE_TYPE_FLOAT : \
     SILLAGE_POINTS_AT_(type, char) || SILLAGE_POINTS_AT_(type, signed char) || \
     SILLAGE_POINTS_AT_(type, unsigned char) ? SILLAGE_TYPE_CHARACTERS_ : \
     SILLAGE_CLASS_(type) == __builtin_classify_type((void *)0) ? SILLAGE_TYPE_POINTER_ : 0)

/* The comma drops qualifiers, turns an array into a pointer and lets a bit-field through. */
#define SILLAGE_DEFINE_TRAITS_(id, value) \
    typedef __typeof__((void)0, value) id##_type_; \
    enum { id = SILLAGE_TRAITS_(SILLAGE_CLASSIFY_(id##_type_), (int)sizeof(id##_type_)) };

#if __has_attribute(retain)
#define SILLAGE_KEPT_ used, retain
#else
#define SILLAGE_KEPT_ used
#endif

#define SILLAGE_DEFINE_SITE_(name, level, uri, count, ...) \
    static const struct sillage_field sillage_fields_[] = {__VA_ARGS__}; \
    static struct sillage_bounds sillage_bounds_[1]; \
    static const struct sillage_long_description sillage_description_ = { \
        {sizeof(struct sillage_long_description), level, count, name, sillage_fields_, uri}, \
        sillage_bounds_, SILLAGE_MARK_AT_(level)}; \
    static struct sillage_site sillage_site_[1] = { \
        SILLAGE_SITE_INIT(&sillage_description_.base)}; \
    static struct sillage_site *sillage_listed_ \
        __attribute__((section("sillage_sites"), SILLAGE_KEPT_)) = sillage_site_;
/* clang-format on */

#ifndef SILLAGE_DISABLE

/* The linker gathers the sites of one program or library, and marks where they start and stop. */
extern struct sillage_site *__start_sillage_sites[] __attribute__((weak, visibility("hidden")));
extern struct sillage_site *__stop_sillage_sites[] __attribute__((weak, visibility("hidden")));

/* Every file has the two functions below; the first to load and the last to unload do the work. */
extern unsigned sillage_files_loaded_;
__attribute__((weak, visibility("hidden"))) unsigned sillage_files_loaded_;

static __attribute__((constructor, no_instrument_function)) void sillage_load_(void)
{
    if (sillage_files_loaded_++ == 0)
        sillage_register(__start_sillage_sites, __stop_sillage_sites - __start_sillage_sites);
}

static __attribute__((destructor, no_instrument_function)) void sillage_unload_(void)
{
    if (--sillage_files_loaded_ == 0)
        sillage_unregister(__start_sillage_sites, __stop_sillage_sites - __start_sillage_sites);
}

#endif

#endif
