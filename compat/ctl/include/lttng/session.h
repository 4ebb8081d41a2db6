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

#ifdef __cplusplus
}
#endif

#endif
