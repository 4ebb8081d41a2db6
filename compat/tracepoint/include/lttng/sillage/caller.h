/* Private: what a provider's header becomes for those who call its tracepoints, or define them. */
#ifndef SILLAGE_LTTNG_CALLER_H
#define SILLAGE_LTTNG_CALLER_H

#include <sillage/shortcuts.h>

/* clang-format off */

#ifdef __cplusplus
#define SILLAGE_TP_EXTERN_ extern "C"
#else
#define SILLAGE_TP_EXTERN_ extern
#endif

#define SILLAGE_TP_INLINE_ static __inline__ __attribute__((always_inline, unused)) lttng_ust_notrace

/* Providers and events may be named by macros, which the extra step expands. */
#define SILLAGE_TP_NAME_(what, provider, name) SILLAGE_TP_JOIN_(_##what##_, provider, name)
#define SILLAGE_TP_JOIN_(what, provider, name) SILLAGE_TP_JOIN_NOW_(what, provider, name)
#define SILLAGE_TP_JOIN_NOW_(what, provider, name) sillage_tp##what##provider##___##name
#define SILLAGE_TP_REFRESH_(provider) SILLAGE_PASTE_(sillage_tp_refresh_, provider)
#define SILLAGE_TP_EVENT_NAME_(provider, name) #provider ":" #name
#define SILLAGE_TP_HASH_(provider, name) \
    SILLAGE_HASH_(SILLAGE_TP_EVENT_NAME_(provider, name), SILLAGE_MARK_AT_ANY_LEVEL_)
#define SILLAGE_TP_SIGNATURE_(arguments) SILLAGE_TP_TEXT_ arguments

#define SILLAGE_TP_PROBE_PARAMETERS_(arguments) \
    (struct sillage_site *sillage_site_, const void *sillage_caller_ \
     SILLAGE_TP_PARAMETERS_(arguments))

#define SILLAGE_TP_CALLER_CLASS_(provider, name, arguments, fields)
#define SILLAGE_TP_CALLER_ENUM_(provider, name, values)
#define SILLAGE_TP_CALLER_SET_(provider, name, member, value)
#define SILLAGE_TP_CALLER_EVENT_(class_provider, class_name, provider, name, arguments) \
    SILLAGE_TP_DECLARE_(SILLAGE_TP_NAME_(probe, provider, name), \
                        SILLAGE_TP_NAME_(point, provider, name), \
                        SILLAGE_TP_NAME_(do, provider, name), SILLAGE_TP_HASH_(provider, name), \
                        arguments) \
    SILLAGE_TP_DEFINE_(provider, name, SILLAGE_TP_NAME_(point, provider, name), arguments)

/* do_tracepoint() may be called while the event is off. */
#define SILLAGE_TP_DECLARE_(type, point, function, hash, arguments) \
    typedef void type SILLAGE_TP_PROBE_PARAMETERS_(arguments); \
    SILLAGE_TP_EXTERN_ SILLAGE_TP_POINT_SCOPE_ struct sillage_tracepoint point; \
    SILLAGE_TP_INLINE_ void function(int sillage_unused_ __attribute__((unused)) \
                                     SILLAGE_TP_PARAMETERS_(arguments)) \
    { \
        if (sillage_tp_enabled_(&point, hash)) \
            ((type *)point.probe)(&point.site, NULL SILLAGE_TP_ARGUMENTS_(arguments)); \
        __asm__ __volatile__(""); \
    }

#if !defined(LTTNG_UST_TRACEPOINT_DEFINE) && \
    !(LTTNG_UST_COMPAT_API(0) && defined(TRACEPOINT_DEFINE))

#define SILLAGE_TP_DEFINE_(provider, name, point, arguments)

#elif !defined(LTTNG_UST_TRACEPOINT_PROBE_DYNAMIC_LINKAGE) && \
    !(LTTNG_UST_COMPAT_API(0) && defined(TRACEPOINT_PROBE_DYNAMIC_LINKAGE))

#define SILLAGE_TP_DEFINE_(provider, name, point, arguments) \
    SILLAGE_TP_DECLARE_PROVIDED_(provider, name, arguments) \
    struct sillage_tracepoint point = { \
        SILLAGE_SITE_INIT(&SILLAGE_TP_NAME_(description, provider, name).base), \
        (sillage_tp_probe)SILLAGE_TP_NAME_(emit, provider, name), SILLAGE_TP_REFRESH_(provider), \
        {NULL, NULL}, NULL, NULL, NULL};

#else
#include <lttng/sillage/dynamic.h>
#endif

/* What a provider exports. */
#define SILLAGE_TP_DECLARE_PROVIDED_(provider, name, arguments) \
    SILLAGE_TP_EXTERN_ SILLAGE_TP_PROVIDER_SCOPE_ int \
        SILLAGE_TP_REFRESH_(provider)(struct sillage_site *); \
    SILLAGE_TP_EXTERN_ SILLAGE_TP_PROVIDER_SCOPE_ struct sillage_long_description \
        SILLAGE_TP_NAME_(description, provider, name); \
    SILLAGE_TP_EXTERN_ SILLAGE_TP_PROVIDER_SCOPE_ lttng_ust_notrace void \
        SILLAGE_TP_NAME_(emit, provider, name) SILLAGE_TP_PROBE_PARAMETERS_(arguments);

/* clang-format on */

/* As sillage_site_enabled(). */
SILLAGE_TP_INLINE_ int sillage_tp_enabled_(struct sillage_tracepoint *point, uint64_t hash)
{
    const int answer = sillage_ask_slot_(&point->site, hash);
    uint32_t token;

    if (answer >= 0)
        return answer;
    token = __atomic_load_n(__atomic_load_n(&point->site.gate, __ATOMIC_ACQUIRE), __ATOMIC_RELAXED);
    if (__builtin_expect(token == 0, 1))
        return 0;
    return __builtin_expect(token == __atomic_load_n(&point->site.token, __ATOMIC_RELAXED), 1) ||
           point->refresh(&point->site);
}

#endif
