/* Whether the daemon works, and whether it can trace the kernel. */
#ifndef LTTNG_HEALTH_H
#define LTTNG_HEALTH_H

#include <lttng/lttng-error.h>

#ifdef __cplusplus
extern "C" {
#endif

struct lttng_health;
struct lttng_health_thread;

enum lttng_health_consumerd {
    LTTNG_HEALTH_CONSUMERD_UST_32,
    LTTNG_HEALTH_CONSUMERD_UST_64,
    LTTNG_HEALTH_CONSUMERD_KERNEL,
    NR_LTTNG_HEALTH_CONSUMERD
};

enum lttng_kernel_tracer_status {
    LTTNG_KERNEL_TRACER_STATUS_INITIALIZED = 0,
    LTTNG_KERNEL_TRACER_STATUS_ERR_UNKNOWN = -1,
    LTTNG_KERNEL_TRACER_STATUS_ERR_NEED_ROOT = -2,
    LTTNG_KERNEL_TRACER_STATUS_ERR_NOTIFIER = -3,
    LTTNG_KERNEL_TRACER_STATUS_ERR_OPEN_PROC_LTTNG = -4,
    LTTNG_KERNEL_TRACER_STATUS_ERR_VERSION_MISMATCH = -5,
    LTTNG_KERNEL_TRACER_STATUS_ERR_MODULES_UNKNOWN = -6,
    LTTNG_KERNEL_TRACER_STATUS_ERR_MODULES_MISSING = -7,
    LTTNG_KERNEL_TRACER_STATUS_ERR_MODULES_SIGNATURE = -8
};

enum lttng_error_code lttng_get_kernel_tracer_status(enum lttng_kernel_tracer_status *status);

struct lttng_health *lttng_health_create_sessiond(void);
struct lttng_health *lttng_health_create_consumerd(enum lttng_health_consumerd consumerd);
/* Its query fails: Sillage's relay has no health socket. */
struct lttng_health *lttng_health_create_relayd(const char *path);
int lttng_health_get_nr_threads(const struct lttng_health *self);
const struct lttng_health_thread *lttng_health_get_thread(const struct lttng_health *health,
                                                          unsigned index);
void lttng_health_destroy(struct lttng_health *health);

/* 0 if it could find out, and then lttng_health_state() is 0 for good health. */
int lttng_health_query(struct lttng_health *health);

int lttng_health_state(const struct lttng_health *self);

const char *lttng_health_thread_name(const struct lttng_health_thread *self);

int lttng_health_thread_state(const struct lttng_health_thread *self);

#ifdef __cplusplus
}
#endif

#endif
