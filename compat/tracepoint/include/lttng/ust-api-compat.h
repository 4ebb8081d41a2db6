/* Defining LTTNG_UST_COMPAT_API_VERSION as 1 leaves out names without the lttng_ust prefix. */
#ifndef _LTTNG_UST_API_COMPAT_H
#define _LTTNG_UST_API_COMPAT_H

#ifndef LTTNG_UST_COMPAT_API_VERSION
#define LTTNG_UST_COMPAT_API_VERSION 0
#endif

#define LTTNG_UST_COMPAT_API(version) ((version) >= LTTNG_UST_COMPAT_API_VERSION)

#endif
