/* Creating, listing and destroying sessions. */
#ifndef LTTNG_SESSION_H
#define LTTNG_SESSION_H

#include <lttng/constant.h>
#include <lttng/lttng-error.h>

#ifdef __cplusplus
extern "C" {
#endif

struct lttng_destruction_handle;
struct lttng_session_descriptor;

struct lttng_session {
    char name[LTTNG_NAME_MAX];
    char path[LTTNG_PATH_MAX];
    uint32_t enabled; /* it is started */
    uint32_t snapshot_mode;
    unsigned int live_timer_interval;
    char alignment_padding[4];
    union {
        char padding[8];
        void *ptr;
    } extended; /* the library's */
};

/* A URL may be a path. With none, the session has no output. */
int lttng_create_session(const char *name, const char *url);
int lttng_create_session_snapshot(const char *name, const char *url);
int lttng_create_session_live(const char *name, const char *url, unsigned int timer_us);
enum lttng_error_code lttng_create_session_ext(struct lttng_session_descriptor *descriptor);

/* All three return when the trace is whole. `handle` may be NULL. */
int lttng_destroy_session(const char *name);
int lttng_destroy_session_no_wait(const char *name);
enum lttng_error_code lttng_destroy_session_ext(const char *name,
                                                struct lttng_destruction_handle **handle);

int lttng_list_sessions(struct lttng_session **sessions);
/* In seconds since 1970, for a session of that list. */
enum lttng_error_code lttng_session_get_creation_time(const struct lttng_session *session,
                                                      uint64_t *time);

enum lttng_trace_format {
    LTTNG_TRACE_FORMAT_DEFAULT = 0,
    LTTNG_TRACE_FORMAT_CTF_1_8 = 1,
    LTTNG_TRACE_FORMAT_CTF_2 = 2
};

enum lttng_get_session_shm_path_status {
    LTTNG_GET_SESSION_SHM_PATH_STATUS_OK = 0,
    LTTNG_GET_SESSION_SHM_PATH_STATUS_UNSET = 1,
    LTTNG_GET_SESSION_SHM_PATH_STATUS_INVALID_PARAMETER = -1
};

enum lttng_get_session_trace_format_status {
    LTTNG_GET_SESSION_TRACE_FORMAT_STATUS_OK = 0,
    LTTNG_GET_SESSION_TRACE_FORMAT_STATUS_INVALID = -1
};

/* Only before the first start. */
int lttng_set_session_shm_path(const char *session_name, const char *shm_path);

enum lttng_get_session_shm_path_status
lttng_get_session_shm_path_override(const struct lttng_session *self, const char **result);

enum lttng_get_session_trace_format_status
lttng_get_session_trace_format(const struct lttng_session *self, enum lttng_trace_format *result);

#ifdef __cplusplus
}
#endif

#endif
