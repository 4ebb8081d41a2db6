/* For a plug-in that says which CPU an event is on. */
#ifndef LTTNG_UST_GETCPU_H
#define LTTNG_UST_GETCPU_H

#include <sillage/event.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NULL brings the kernel's answer back. Gives 0. */
SILLAGE_API int lttng_ust_getcpu_override(int (*getcpu)(void));

#ifdef __cplusplus
}
#endif

#endif
