/*
 * Tells traces which objects are loaded where, so that viewers can name addresses. Safe in a signal
 * handler and after a fork; errno is left alone. It emits through the public API, as a program
 * does.
 */
#pragma once

#include <sillage/event.h>

/* Makes the events known, so that they are listed. */
void statedump_register(void);

/* Emits lttng_ust_statedump:*. It makes no system call unless a rule wants them. */
void statedump_emit(void);

/*
 * For the preloads. Emits lttng_ust_lib:* for what was loaded and unloaded since the last dump or
 * update, unless `address` is in an object that traces already know. Zero if another thread is at
 * it, in which case the caller asks again later.
 */
SILLAGE_API int sillage_statedump_update(const void *address);
