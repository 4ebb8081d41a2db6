/* For programs in which a tracepoint must never enter the kernel. */
#ifndef SILLAGE_REALTIME_H
#define SILLAGE_REALTIME_H

#include <sillage/event.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * From here on, no tracepoint of this process makes a system call, takes a page fault in Sillage's
 * memory, or waits. The process goes on recording for the sessions that are active now, and can
 * join no other. SILLAGE_REAL_TIME=1 in the environment makes this call as the program starts.
 */
#ifndef SILLAGE_DISABLE
SILLAGE_API void sillage_enter_real_time(void);
#else
static inline void sillage_enter_real_time(void)
{
}
#endif

#ifdef __cplusplus
}
#endif

#endif
