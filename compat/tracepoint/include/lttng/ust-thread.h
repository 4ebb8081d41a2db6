#ifndef _LTTNG_UST_THREAD_H
#define _LTTNG_UST_THREAD_H

/* A thread needs no preparation to trace from its signal handlers. */
static __inline__ void lttng_ust_init_thread(void)
{
}

#endif
