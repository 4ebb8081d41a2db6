/* A session that is yet to be created. A NULL name, path or URL takes the default. */
#ifndef LTTNG_SESSION_DESCRIPTOR_H
#define LTTNG_SESSION_DESCRIPTOR_H

#include <lttng/constant.h>
#include <lttng/session.h>

#ifdef __cplusplus
extern "C" {
#endif

struct lttng_session_descriptor;

enum lttng_session_descriptor_status {
    LTTNG_SESSION_DESCRIPTOR_STATUS_INVALID = -1,
    LTTNG_SESSION_DESCRIPTOR_STATUS_OK = 0,
    LTTNG_SESSION_DESCRIPTOR_STATUS_UNSET = 1
};

/* These three have no output. */
struct lttng_session_descriptor *lttng_session_descriptor_create(const char *name);
struct lttng_session_descriptor *lttng_session_descriptor_snapshot_create(const char *name);
struct lttng_session_descriptor *lttng_session_descriptor_live_create(const char *name,
                                                                      unsigned long long timer_us);

/* The path is absolute. */
struct lttng_session_descriptor *lttng_session_descriptor_local_create(const char *name,
                                                                       const char *path);
struct lttng_session_descriptor *lttng_session_descriptor_snapshot_local_create(const char *name,
                                                                                const char *path);

/* Give one net:// URL, or two tcp:// URLs. */
struct lttng_session_descriptor *lttng_session_descriptor_network_create(const char *name,
                                                                         const char *control_url,
                                                                         const char *data_url);
struct lttng_session_descriptor *
lttng_session_descriptor_snapshot_network_create(const char *name, const char *control_url,
                                                 const char *data_url);
struct lttng_session_descriptor *
lttng_session_descriptor_live_network_create(const char *name, const char *control_url,
                                             const char *data_url, unsigned long long timer_us);

/* A default name is known once the session has been created. */
enum lttng_session_descriptor_status
lttng_session_descriptor_get_session_name(const struct lttng_session_descriptor *descriptor,
                                          const char **name);
void lttng_session_descriptor_destroy(struct lttng_session_descriptor *descriptor);

enum lttng_session_descriptor_status
lttng_session_descriptor_set_trace_format(struct lttng_session_descriptor *descriptor,
                                          enum lttng_trace_format format);

#ifdef __cplusplus
}
#endif

#endif
