/* Sillage notices by itself when a process forks or changes its identity, so these do nothing. */
#ifndef _LTTNG_UST_FORK_H
#define _LTTNG_UST_FORK_H

#include <signal.h>

/* clang-format off */
static __inline__ void lttng_ust_before_fork(sigset_t *saved) { (void)saved; }
static __inline__ void lttng_ust_after_fork_parent(sigset_t *saved) { (void)saved; }
static __inline__ void lttng_ust_after_fork_child(sigset_t *saved) { (void)saved; }
static __inline__ void lttng_ust_after_setns(void) {}
static __inline__ void lttng_ust_after_unshare(void) {}
static __inline__ void lttng_ust_after_setuid(void) {}
static __inline__ void lttng_ust_after_setgid(void) {}
static __inline__ void lttng_ust_after_seteuid(void) {}
static __inline__ void lttng_ust_after_setegid(void) {}
static __inline__ void lttng_ust_after_setreuid(void) {}
static __inline__ void lttng_ust_after_setregid(void) {}
static __inline__ void lttng_ust_after_setresuid(void) {}
static __inline__ void lttng_ust_after_setresgid(void) {}
/* clang-format on */

#endif
