/* Saving sessions to files and loading them. With no name, all are meant. */
#ifndef LTTNG_SAVE_H
#define LTTNG_SAVE_H

#include <lttng/constant.h>

#ifdef __cplusplus
extern "C" {
#endif

struct lttng_load_session_attr;
struct lttng_save_session_attr;

/* Runs `sillage load`, as a child of the caller. */
int lttng_load_session(struct lttng_load_session_attr *attr);

struct lttng_load_session_attr *lttng_load_session_attr_create(void);
const char *lttng_load_session_attr_get_session_name(struct lttng_load_session_attr *attr);
int lttng_load_session_attr_set_session_name(struct lttng_load_session_attr *attr,
                                             const char *value);
const char *lttng_load_session_attr_get_input_url(struct lttng_load_session_attr *attr);
int lttng_load_session_attr_set_input_url(struct lttng_load_session_attr *attr, const char *value);
const char *lttng_load_session_attr_get_override_session_name(struct lttng_load_session_attr *attr);
int lttng_load_session_attr_set_override_session_name(struct lttng_load_session_attr *attr,
                                                      const char *value);
const char *lttng_load_session_attr_get_override_url(struct lttng_load_session_attr *attr);
int lttng_load_session_attr_set_override_url(struct lttng_load_session_attr *attr,
                                             const char *value);
const char *lttng_load_session_attr_get_override_ctrl_url(struct lttng_load_session_attr *attr);
int lttng_load_session_attr_set_override_ctrl_url(struct lttng_load_session_attr *attr,
                                                  const char *value);
const char *lttng_load_session_attr_get_override_data_url(struct lttng_load_session_attr *attr);
int lttng_load_session_attr_set_override_data_url(struct lttng_load_session_attr *attr,
                                                  const char *value);
int lttng_load_session_attr_get_overwrite(struct lttng_load_session_attr *attr);
int lttng_load_session_attr_set_overwrite(struct lttng_load_session_attr *attr, int value);
int lttng_load_session_attr_get_no_triggers(struct lttng_load_session_attr *attr);
int lttng_load_session_attr_set_no_triggers(struct lttng_load_session_attr *attr, int value);
void lttng_load_session_attr_destroy(struct lttng_load_session_attr *attr);

/* Runs `sillage save`, as a child of the caller. */
int lttng_save_session(struct lttng_save_session_attr *attr);

struct lttng_save_session_attr *lttng_save_session_attr_create(void);
const char *lttng_save_session_attr_get_session_name(struct lttng_save_session_attr *attr);
int lttng_save_session_attr_set_session_name(struct lttng_save_session_attr *attr,
                                             const char *value);
const char *lttng_save_session_attr_get_output_url(struct lttng_save_session_attr *attr);
int lttng_save_session_attr_set_output_url(struct lttng_save_session_attr *attr, const char *value);
int lttng_save_session_attr_get_overwrite(struct lttng_save_session_attr *attr);
int lttng_save_session_attr_set_overwrite(struct lttng_save_session_attr *attr, int value);
int lttng_save_session_attr_get_no_triggers(struct lttng_save_session_attr *attr);
int lttng_save_session_attr_set_no_triggers(struct lttng_save_session_attr *attr, int value);
int lttng_save_session_attr_get_omit_name(struct lttng_save_session_attr *attr);
int lttng_save_session_attr_set_omit_name(struct lttng_save_session_attr *attr, int value);
int lttng_save_session_attr_get_omit_output(struct lttng_save_session_attr *attr);
int lttng_save_session_attr_set_omit_output(struct lttng_save_session_attr *attr, int value);
void lttng_save_session_attr_destroy(struct lttng_save_session_attr *attr);

#ifdef __cplusplus
}
#endif

#endif
