/* Names one domain of one session. It holds no connection. */
#ifndef LTTNG_HANDLE_H
#define LTTNG_HANDLE_H

#include <lttng/domain.h>

#ifdef __cplusplus
extern "C" {
#endif

struct lttng_handle {
    char session_name[LTTNG_NAME_MAX];
    struct lttng_domain domain;
    char padding[16];
};

/* Either may be NULL, for the functions that do not need it. */
struct lttng_handle *lttng_create_handle(const char *session_name, struct lttng_domain *domain);
void lttng_destroy_handle(struct lttng_handle *handle);

#ifdef __cplusplus
}
#endif

#endif
