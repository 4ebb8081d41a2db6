/* Writing out what the buffers of a snapshot session hold. */
#ifndef LTTNG_SNAPSHOT_H
#define LTTNG_SNAPSHOT_H

#include <lttng/constant.h>

#ifdef __cplusplus
extern "C" {
#endif

struct lttng_snapshot_output;
struct lttng_snapshot_output_list;

struct lttng_snapshot_output *lttng_snapshot_output_create(void);
void lttng_snapshot_output_destroy(struct lttng_snapshot_output *output);

uint32_t lttng_snapshot_output_get_id(const struct lttng_snapshot_output *output);
uint64_t lttng_snapshot_output_get_maxsize(const struct lttng_snapshot_output *output);
const char *lttng_snapshot_output_get_name(const struct lttng_snapshot_output *output);
const char *lttng_snapshot_output_get_ctrl_url(const struct lttng_snapshot_output *output);
const char *lttng_snapshot_output_get_data_url(const struct lttng_snapshot_output *output);

int lttng_snapshot_output_set_id(uint32_t id, struct lttng_snapshot_output *output);
/* 0 is no limit. */
int lttng_snapshot_output_set_size(uint64_t size, struct lttng_snapshot_output *output);
int lttng_snapshot_output_set_name(const char *name, struct lttng_snapshot_output *output);
int lttng_snapshot_output_set_local_path(const char *path, struct lttng_snapshot_output *output);
int lttng_snapshot_output_set_network_url(const char *url, struct lttng_snapshot_output *output);
int lttng_snapshot_output_set_network_urls(const char *control_url, const char *data_url,
                                           struct lttng_snapshot_output *output);
int lttng_snapshot_output_set_ctrl_url(const char *url, struct lttng_snapshot_output *output);
int lttng_snapshot_output_set_data_url(const char *url, struct lttng_snapshot_output *output);

/* A session has at most one output. Adding it sets its id, by which or by whose name it goes. */
int lttng_snapshot_add_output(const char *session_name, struct lttng_snapshot_output *output);
int lttng_snapshot_del_output(const char *session_name, struct lttng_snapshot_output *output);

/* The outputs belong to the list. NULL follows the last. */
int lttng_snapshot_list_output(const char *session_name, struct lttng_snapshot_output_list **list);
struct lttng_snapshot_output *
lttng_snapshot_output_list_get_next(struct lttng_snapshot_output_list *list);
void lttng_snapshot_output_list_destroy(struct lttng_snapshot_output_list *list);

/* What `output` leaves out comes from the session's own. It always waits. */
int lttng_snapshot_record(const char *session_name, struct lttng_snapshot_output *output, int wait);

#ifdef __cplusplus
}
#endif

#endif
