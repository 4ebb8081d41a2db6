/* LTTng-UST's tracepoint macros, as lttng-ust(3) describes them, on top of Sillage. */
#ifndef _LTTNG_UST_TRACEPOINT_H
#define _LTTNG_UST_TRACEPOINT_H

#if __INCLUDE_LEVEL__
#pragma GCC system_header
#endif

/* clang -Wpedantic objects at the call to a tracepoint without arguments. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wgnu-zero-variadic-macro-arguments"
#endif

/* Provider headers count on getting these from here. */
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>
#include <unistd.h>

#include <lttng/sillage/abi.h>
#include <lttng/sillage/arguments.h>
#include <lttng/sillage/levels.h>
#include <lttng/tracepoint-types.h>
#include <lttng/ust-api-compat.h>
#include <lttng/ust-compiler.h>
#include <lttng/ust-config.h>
#include <lttng/ust-version.h>

#include <lttng/sillage/caller.h>

/* clang-format off */

#define lttng_ust_tracepoint(provider, name, ...) \
    do { \
        if (lttng_ust_tracepoint_enabled(provider, name)) { \
            ((SILLAGE_TP_NAME_(probe, provider, name) *) \
                 SILLAGE_TP_NAME_(point, provider, name).probe)( \
                &SILLAGE_TP_NAME_(point, provider, name).site, NULL, ##__VA_ARGS__); \
            __asm__ __volatile__(""); /* no tail call, which would falsify the `ip` context */ \
        } \
    } while (0)

#define lttng_ust_tracepoint_enabled(provider, name) \
    __builtin_expect(sillage_tp_enabled_(&SILLAGE_TP_NAME_(point, provider, name), \
                                         SILLAGE_TP_HASH_(provider, name)), 0)

#define lttng_ust_do_tracepoint(provider, name, ...) \
    SILLAGE_TP_NAME_(do, provider, name)(0, ##__VA_ARGS__)

#define LTTNG_UST_TP_ARGS(...) __VA_ARGS__

/*
 * The file that creates the probes reads a provider's header several times. SILLAGE_TP_PASS_ says
 * what each of these macros becomes in the present reading.
 */
#define SILLAGE_TP_PASS_ SILLAGE_TP_CALLER_
#define SILLAGE_TP_(what) SILLAGE_PASTE_(SILLAGE_TP_PASS_, what)

#define LTTNG_UST_TRACEPOINT_EVENT(provider, name, arguments, fields) \
    SILLAGE_TP_(CLASS_)(provider, name, (arguments), fields) \
    SILLAGE_TP_(EVENT_)(provider, name, provider, name, (arguments))
#define LTTNG_UST_TRACEPOINT_EVENT_CLASS(provider, name, arguments, fields) \
    SILLAGE_TP_(CLASS_)(provider, name, (arguments), fields)
#define LTTNG_UST_TRACEPOINT_EVENT_INSTANCE(class_provider, class_name, provider, name, arguments) \
    SILLAGE_TP_(EVENT_)(class_provider, class_name, provider, name, (arguments))
#define LTTNG_UST_TRACEPOINT_ENUM(provider, name, values) \
    SILLAGE_TP_(ENUM_)(provider, name, values)
#define LTTNG_UST_TRACEPOINT_LOGLEVEL(provider, name, value) \
    SILLAGE_TP_(SET_)(provider, name, level, value)
#define LTTNG_UST_TRACEPOINT_MODEL_EMF_URI(provider, name, value) \
    SILLAGE_TP_(SET_)(provider, name, model_uri, value)

/* Private in LTTng too, but the usual way to hand TP_ARGS on from a macro of one's own. */
#define LTTNG_UST__TP_PARAMS(...) __VA_ARGS__

#if LTTNG_UST_COMPAT_API(0)
#define tracepoint lttng_ust_tracepoint
#define tracepoint_enabled lttng_ust_tracepoint_enabled
#define do_tracepoint lttng_ust_do_tracepoint
#define TP_ARGS LTTNG_UST_TP_ARGS
#define TRACEPOINT_EVENT LTTNG_UST_TRACEPOINT_EVENT
#define TRACEPOINT_EVENT_CLASS LTTNG_UST_TRACEPOINT_EVENT_CLASS
#define TRACEPOINT_EVENT_INSTANCE(provider, class_name, name, arguments) \
    SILLAGE_TP_(EVENT_)(provider, class_name, provider, name, (arguments))
#define TRACEPOINT_ENUM LTTNG_UST_TRACEPOINT_ENUM
#define TRACEPOINT_LOGLEVEL LTTNG_UST_TRACEPOINT_LOGLEVEL
#define TRACEPOINT_MODEL_EMF_URI LTTNG_UST_TRACEPOINT_MODEL_EMF_URI
#endif

/* clang-format on */

/* Tracepoints stay usable while the program exits, so there is nothing to disable. */
static inline void tracepoint_disable_destructors(void)
{
}

#endif

/* These two may differ from one provider of a file to the next. */
#undef SILLAGE_TP_POINT_SCOPE_
#ifdef LTTNG_UST_TRACEPOINT_HIDDEN_DEFINITION
#define SILLAGE_TP_POINT_SCOPE_ __attribute__((visibility("hidden")))
#else
#define SILLAGE_TP_POINT_SCOPE_ __attribute__((visibility("default")))
#endif

#undef SILLAGE_TP_PROVIDER_SCOPE_
#ifdef LTTNG_UST_TRACEPOINT_PROVIDER_HIDDEN_DEFINITION
#define SILLAGE_TP_PROVIDER_SCOPE_ __attribute__((visibility("hidden")))
#else
#define SILLAGE_TP_PROVIDER_SCOPE_ __attribute__((visibility("default")))
#endif
