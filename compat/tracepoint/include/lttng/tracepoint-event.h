/*
 * The last line of a provider's header includes this one. In the file that defines
 * TRACEPOINT_CREATE_PROBES, it reads that header again to create the provider.
 */
#if __INCLUDE_LEVEL__
#pragma GCC system_header
#endif

#include <lttng/ust-api-compat.h>

#if defined(LTTNG_UST_TRACEPOINT_CREATE_PROBES) || \
    (LTTNG_UST_COMPAT_API(0) && defined(TRACEPOINT_CREATE_PROBES))

#include <lttng/sillage/provider.h>

/* Each reading includes this file again, and must find nothing to do. */
#undef LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ
#if LTTNG_UST_COMPAT_API(0)
#undef TRACEPOINT_CREATE_PROBES
#define TRACEPOINT_HEADER_MULTI_READ
#endif

/* A file may hold providers of both spellings; the name of the header tells which this is. */
#ifdef LTTNG_UST_TRACEPOINT_INCLUDE
#define SILLAGE_TP_HEADER_ LTTNG_UST_TRACEPOINT_INCLUDE
#elif LTTNG_UST_COMPAT_API(0) && defined(TRACEPOINT_INCLUDE)
#define SILLAGE_TP_HEADER_ TRACEPOINT_INCLUDE
#else
#error "Define LTTNG_UST_TRACEPOINT_INCLUDE as the name of the provider's header, in quotes"
#endif

#if defined(LTTNG_UST_TRACEPOINT_PROVIDER) && \
    (defined(LTTNG_UST_TRACEPOINT_INCLUDE) || !defined(TRACEPOINT_PROVIDER))
#define SILLAGE_TP_PROVIDER_ LTTNG_UST_TRACEPOINT_PROVIDER
#elif LTTNG_UST_COMPAT_API(0) && defined(TRACEPOINT_PROVIDER)
#define SILLAGE_TP_PROVIDER_ TRACEPOINT_PROVIDER
#else
#error "Define LTTNG_UST_TRACEPOINT_PROVIDER as the name of the provider"
#endif

#ifdef LTTNG_UST_TP_IP_PARAM
#define SILLAGE_TP_IP_ LTTNG_UST_TP_IP_PARAM
#elif LTTNG_UST_COMPAT_API(0) && defined(TP_IP_PARAM)
#define SILLAGE_TP_IP_ TP_IP_PARAM
#else
#define SILLAGE_TP_IP_ (sillage_caller_ ? sillage_caller_ : sillage_return_)
#endif

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* clang-format off */
enum { SILLAGE_PASTE_(TRACEPOINT_PROVIDER_must_be_, SILLAGE_TP_PROVIDER_) = 1 };

#undef SILLAGE_TP_PASS_
#define SILLAGE_TP_PASS_ SILLAGE_TP_PROBES_
#include SILLAGE_TP_HEADER_

/*
 * A tracepoint may fire before the constructor below, even in several threads at once. They all
 * store the same values.
 */
static lttng_ust_notrace void SILLAGE_TP_OWN_(set_up)(void)
{
    static int sillage_done_;

    if (__atomic_load_n(&sillage_done_, __ATOMIC_ACQUIRE))
        return;
#undef SILLAGE_TP_PASS_
#define SILLAGE_TP_PASS_ SILLAGE_TP_SETUP_
#include SILLAGE_TP_HEADER_
    __atomic_store_n(&sillage_done_, 1, __ATOMIC_RELEASE);
}

static struct sillage_tp_event *SILLAGE_TP_OWN_(events)[] = {
#undef SILLAGE_TP_PASS_
#define SILLAGE_TP_PASS_ SILLAGE_TP_LIST_
#include SILLAGE_TP_HEADER_
    NULL
};

static struct sillage_tp_link SILLAGE_TP_OWN_(link);

SILLAGE_TP_EXTERN_ SILLAGE_TP_PROVIDER_SCOPE_ lttng_ust_notrace int
SILLAGE_TP_REFRESH_(SILLAGE_TP_PROVIDER_)(struct sillage_site *);

int SILLAGE_TP_REFRESH_(SILLAGE_TP_PROVIDER_)(struct sillage_site *sillage_site_)
{
    SILLAGE_TP_OWN_(set_up)();
    return sillage_site_refresh(sillage_site_);
}

static __attribute__((constructor)) lttng_ust_notrace void SILLAGE_TP_OWN_(load)(void)
{
    SILLAGE_TP_OWN_(set_up)();
    sillage_tp_add_provider(&SILLAGE_TP_OWN_(link), SILLAGE_TP_OWN_(events),
                            SILLAGE_TP_LENGTH_(SILLAGE_TP_OWN_(events)));
}

static __attribute__((destructor)) lttng_ust_notrace void SILLAGE_TP_OWN_(unload)(void)
{
    sillage_tp_remove_provider(&SILLAGE_TP_OWN_(link));
}
/* clang-format on */

#pragma GCC diagnostic pop

/* The file may go on to another provider. */
#undef SILLAGE_TP_PASS_
#define SILLAGE_TP_PASS_ SILLAGE_TP_CALLER_
#undef SILLAGE_TP_HEADER_
#undef SILLAGE_TP_PROVIDER_
#undef SILLAGE_TP_IP_
#undef LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#if LTTNG_UST_COMPAT_API(0)
#undef TRACEPOINT_HEADER_MULTI_READ
#undef TRACEPOINT_INCLUDE
#endif
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES

#endif
