/*
 * What the functions of liblttng-ctl share. Each call has a connection of its own, so the library
 * keeps nothing that a thread or a fork could disturb.
 */
#pragma once

#pragma GCC visibility push(default)
#include <lttng/lttng.h>
#pragma GCC visibility pop

#include "config/edit.h"
#include "config/logging.h"
#include "daemon/client/client.h"

/* An error that names LTTng's code itself, where no refusal maps to it. */
#define CTL_ERROR(code, ...) REFUSE(-(int)(code), __VA_ARGS__)
#define BAD_ARGUMENT REFUSE(REFUSED_INVALID, "%s was given an argument that is not valid", __func__)

/* Both free the error. They give 0 or a negated code; and LTTNG_OK or a code. */
int status_of(struct error *error);
enum lttng_error_code code_of(struct error *error);
/* As status_of(), with the kernel's variant of a code where LTTng has one. */
int status_in(const struct lttng_handle *handle, struct error *error);

MUST_CHECK struct error *ask(const struct request *request, struct reply *reply);
MUST_CHECK struct error *ask_about(enum request_kind kind, const char *session,
                                   struct reply *reply);
MUST_CHECK struct error *edit(const char *session, config_editor *editor, void *data);
/* What the session of a report is stuck on, or NULL. */
const struct error *obstacle_in(const struct session_report *report);

MUST_CHECK struct error *domain_of(enum lttng_domain_type type, enum domain *domain);
/* Checks the handle, and gives its domain. */
MUST_CHECK struct error *open_handle(const struct lttng_handle *handle, enum domain *domain);
/* NULL unless the handle is of a logging domain. */
const struct logging_domain *logging_of(const struct lttng_handle *handle);
/* As open_handle(), but it takes a logging domain too, whose rules are in user space. */
MUST_CHECK struct error *open_handle_for_rules(const struct lttng_handle *handle,
                                               enum domain *domain);

/* For the fixed arrays of characters in LTTng's structures. */
#define IS_TERMINATED(array) (strnlen(array, sizeof(array)) < sizeof(array))
#define COPY_INTO(array, text) copy_into(array, sizeof(array), text)
/* False if the text had to be cut. */
bool copy_into(char *array, size_t size, const char *text);

/* From a path or a URL, or from a control URL and a data URL. Empty strings are absent. */
MUST_CHECK struct error *destination_of(const char *url, const char *data_url, char **destination);
