/*
 * For a plug-in that replaces the clock of user-space events. It sets the callbacks, and then
 * enables them. Each function gives 0 or a negated errno: EBUSY once another clock is enabled, and
 * EINVAL if any callback but the UUID's is missing.
 */
#ifndef LTTNG_UST_CLOCK_H
#define LTTNG_UST_CLOCK_H

#include <sillage/event.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* With the final NUL. */
#define LTTNG_UST_UUID_STR_LEN 37

/* The count must never go back. The frequency is in counts a second. */
typedef uint64_t (*lttng_ust_clock_read64_function)(void);
typedef uint64_t (*lttng_ust_clock_freq_function)(void);
typedef int (*lttng_ust_clock_uuid_function)(char *uuid);
typedef const char *(*lttng_ust_clock_name_function)(void);
typedef const char *(*lttng_ust_clock_description_function)(void);

/* Until a clock is enabled, the getters give callbacks for CLOCK_MONOTONIC. */
#define SILLAGE_CLOCK_CALLBACK_(part)                                                         \
    SILLAGE_API int lttng_ust_trace_clock_set_##part##_cb(lttng_ust_clock_##part##_function); \
    SILLAGE_API int lttng_ust_trace_clock_get_##part##_cb(lttng_ust_clock_##part##_function *);
SILLAGE_CLOCK_CALLBACK_(read64)
SILLAGE_CLOCK_CALLBACK_(freq)
SILLAGE_CLOCK_CALLBACK_(uuid)
SILLAGE_CLOCK_CALLBACK_(name)
SILLAGE_CLOCK_CALLBACK_(description)
#undef SILLAGE_CLOCK_CALLBACK_

SILLAGE_API int lttng_ust_enable_trace_clock_override(void);

#ifdef __cplusplus
}
#endif

#endif
