/*
 * The interface of LTTng's liblttng-ctl, for Sillage's daemon. Any thread may call it.
 *
 * Unless it says otherwise, a function that returns an int gives 0 or a negated lttng_error_code.
 * One that lists gives the number of items, in one allocation for the caller to free().
 */
#ifndef LTTNG_H
#define LTTNG_H

#include <lttng/action/action.h>
#include <lttng/channel.h>
#include <lttng/clear.h>
#include <lttng/condition/condition.h>
#include <lttng/condition/evaluation.h>
#include <lttng/destruction-handle.h>
#include <lttng/domain.h>
#include <lttng/error-query.h>
#include <lttng/event-field-value.h>
#include <lttng/event-rule/event-rule.h>
#include <lttng/event.h>
#include <lttng/handle.h>
#include <lttng/health.h>
#include <lttng/location.h>
#include <lttng/lttng-error.h>
#include <lttng/map/channel.h>
#include <lttng/map/group.h>
#include <lttng/notification/channel.h>
#include <lttng/reclaim.h>
#include <lttng/rotation.h>
#include <lttng/save.h>
#include <lttng/session-descriptor.h>
#include <lttng/session.h>
#include <lttng/snapshot.h>
#include <lttng/tracker.h>
#include <lttng/trigger/trigger.h>
#include <lttng/userspace-probe.h>

#ifdef __cplusplus
extern "C" {
#endif

/* 1 or 0. The library never starts a daemon. */
int lttng_session_daemon_alive(void);
/* Root's daemon goes by the caller's groups, so the name is only checked. */
int lttng_set_tracing_group(const char *name);

int lttng_start_tracing(const char *session_name);
/* Both return when the trace is whole, but the second does not wait for a stuck disk or relay. */
int lttng_stop_tracing(const char *session_name);
int lttng_stop_tracing_no_wait(const char *session_name);
int lttng_data_pending(const char *session_name);

int lttng_regenerate_metadata(const char *session_name);
int lttng_metadata_regenerate(const char *session_name);
int lttng_regenerate_statedump(const char *session_name);

enum lttng_calibrate_type {
    LTTNG_CALIBRATE_FUNCTION = 0
};

struct lttng_calibrate {
    enum lttng_calibrate_type type;
    char padding[16];
};

/* Gives the session another output, before its first start. */
int lttng_set_consumer_url(struct lttng_handle *handle, const char *control_url,
                           const char *data_url);

/* These two always fail. */
int lttng_register_consumer(struct lttng_handle *handle, const char *socket_path);

int lttng_calibrate(struct lttng_handle *handle, struct lttng_calibrate *calibrate);

#ifdef __cplusplus
}
#endif

#endif
