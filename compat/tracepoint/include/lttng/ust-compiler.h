#ifndef _LTTNG_UST_COMPILER_H
#define _LTTNG_UST_COMPILER_H

/* Keeps a function out of -finstrument-functions. */
#define lttng_ust_notrace __attribute__((no_instrument_function))

#endif
