/* Private to <sillage.h>: how C++ finds a value's traits, and keeps and lists a site. */
#ifndef SILLAGE_EXPAND_CXX_H
#define SILLAGE_EXPAND_CXX_H

#include <sillage/event.h>

/* Holds even where a C header includes this one inside extern "C". */
extern "C++" {

#include <type_traits>

#define SILLAGE_MEMBER_ __attribute__((always_inline, no_instrument_function))

namespace sillage_
{

template <int value> using constant = std::integral_constant<int, value>;

template <class T, bool = std::is_enum<T>::value> struct underlying {
    typedef T type;
};
template <class T> struct underlying<T, true> : std::underlying_type<T> {
};

template <class T> constexpr bool points_at_characters()
{
    return std::is_convertible<T, const char *>::value ||
           std::is_convertible<T, const signed char *>::value ||
           std::is_convertible<T, const unsigned char *>::value;
}

template <class T> constexpr int type_of()
{
    return std::is_floating_point<T>::value ? int(SILLAGE_TYPE_FLOAT)
           : std::is_signed<T>::value       ? int(SILLAGE_TYPE_SIGNED)
           : std::is_integral<T>::value     ? int(SILLAGE_TYPE_UNSIGNED)
           : !std::is_pointer<T>::value     ? 0
           : points_at_characters<T>()      ? SILLAGE_TYPE_CHARACTERS_
                                            : SILLAGE_TYPE_POINTER_;
}

template <class T>
using traits = constant<SILLAGE_TRAITS_(type_of<typename underlying<T>::type>(), int(sizeof(T)))>;

template <class T> using c_str_of = decltype(std::declval<const T &>().c_str());
template <class T>
using if_string = typename std::enable_if<points_at_characters<c_str_of<T>>()>::type;

/* Never called: only the type of the result matters. The last argument ranks the two. */
template <class T, class = if_string<T>>
inline constant<SILLAGE_TYPE_STRING> *traits_of(const T &, int)
{
    return nullptr;
}
template <class T> inline traits<typename std::decay<const T>::type> *traits_of(const T &, long)
{
    return nullptr;
}

template <class T> SILLAGE_MEMBER_ inline const char *c_string(T *characters)
{
    return (const char *)characters;
}
template <class T, class = if_string<T>> SILLAGE_MEMBER_ inline const char *c_string(const T &text)
{
    return (const char *)text.c_str();
}

template <size_t count> struct field_list {
    sillage_field fields[count + 1];
};

/*
 * A section can't list the sites of inline functions and templates, so each site is a static
 * member of a class of its own, registered by another. They are hidden because an exported one
 * would cost a load at each event, and would keep its library from being unloaded.
 */
template <class Event> struct __attribute__((visibility("hidden"))) storage {
    static const decltype(Event::sillage_fields_()) list;
    static const sillage_long_description description;
    static sillage_site site;
    static sillage_bounds bounds;

    static struct registration {
        SILLAGE_MEMBER_ registration()
        {
            sillage_site *const sites[] = {&site};
            sillage_register(sites, 1);
        }
        __attribute__((no_instrument_function)) ~registration()
        {
            sillage_site *const sites[] = {&site};
            sillage_unregister(sites, 1);
        }
    } registered;
};

template <class Event>
const decltype(Event::sillage_fields_()) storage<Event>::list = Event::sillage_fields_();
template <class Event>
const sillage_long_description
    storage<Event>::description = Event::sillage_description_(list.fields, &bounds);
template <class Event> sillage_bounds storage<Event>::bounds;
template <class Event> sillage_site storage<Event>::site = SILLAGE_SITE_INIT(&description.base);
template <class Event> typename storage<Event>::registration storage<Event>::registered;

} // namespace sillage_
}

/* clang-format off */
#define SILLAGE_ASSERT_ static_assert
#define SILLAGE_C_STRING_(value) ::sillage_::c_string(value)

/* A dead branch, since decltype refuses an expression with a lambda before C++20. */
#define SILLAGE_DEFINE_TRAITS_(id, expression) \
    auto *id##_type_ __attribute__((unused)) = \
        true ? nullptr : ::sillage_::traits_of(expression, 0); \
    enum : int { id = ::std::remove_pointer<decltype(id##_type_)>::type::value };

#define SILLAGE_DEFINE_SITE_(name, level, uri, count, ...) \
    struct sillage_event_ { \
        static constexpr ::sillage_::field_list<count> sillage_fields_() \
        { \
            return {{__VA_ARGS__}}; \
        } \
        static constexpr ::sillage_long_description \
        sillage_description_(const ::sillage_field *list_, ::sillage_bounds *bounds_) \
        { \
            return {{sizeof(::sillage_long_description), level, count, name, list_, uri}, \
                    bounds_, SILLAGE_MARK_AT_(level)}; \
        } \
    }; \
    (void)&::sillage_::storage<sillage_event_>::registered; \
    ::sillage_bounds *const sillage_bounds_ __attribute__((unused)) = \
        &::sillage_::storage<sillage_event_>::bounds; \
    ::sillage_site *const sillage_site_ = &::sillage_::storage<sillage_event_>::site;
/* clang-format on */

#endif
