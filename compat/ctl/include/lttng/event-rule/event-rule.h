/* Which events a condition matches. A new rule has the pattern "*", unless it is of a probe. */
#ifndef LTTNG_EVENT_RULE_EVENT_RULE_H
#define LTTNG_EVENT_RULE_EVENT_RULE_H

#include <lttng/userspace-probe.h>

#ifdef __cplusplus
extern "C" {
#endif

struct lttng_event_rule;
struct lttng_log_level_rule;

enum lttng_event_rule_type {
    LTTNG_EVENT_RULE_TYPE_KERNEL_TRACEPOINT = 2,
    LTTNG_EVENT_RULE_TYPE_KERNEL_SYSCALL = 0,
    LTTNG_EVENT_RULE_TYPE_KERNEL_KPROBE = 1,
    LTTNG_EVENT_RULE_TYPE_KERNEL_UPROBE = 3,
    LTTNG_EVENT_RULE_TYPE_USER_TRACEPOINT = 4,
    LTTNG_EVENT_RULE_TYPE_JUL_LOGGING = 5,
    LTTNG_EVENT_RULE_TYPE_LOG4J_LOGGING = 6,
    LTTNG_EVENT_RULE_TYPE_LOG4J2_LOGGING = 8,
    LTTNG_EVENT_RULE_TYPE_PYTHON_LOGGING = 7,
    LTTNG_EVENT_RULE_TYPE_UNKNOWN = -1
};

enum lttng_event_rule_status {
    LTTNG_EVENT_RULE_STATUS_OK = 0,
    LTTNG_EVENT_RULE_STATUS_ERROR = -1,
    LTTNG_EVENT_RULE_STATUS_UNKNOWN = -2,
    LTTNG_EVENT_RULE_STATUS_INVALID = -3,
    LTTNG_EVENT_RULE_STATUS_UNSET = -4,
    LTTNG_EVENT_RULE_STATUS_UNSUPPORTED = -5
};

enum lttng_log_level_rule_type {
    LTTNG_LOG_LEVEL_RULE_TYPE_EXACTLY = 0,
    LTTNG_LOG_LEVEL_RULE_TYPE_AT_LEAST_AS_SEVERE_AS = 1,
    LTTNG_LOG_LEVEL_RULE_TYPE_UNKNOWN = -1
};

enum lttng_log_level_rule_status {
    LTTNG_LOG_LEVEL_RULE_STATUS_OK = 0,
    LTTNG_LOG_LEVEL_RULE_STATUS_ERROR = -1,
    LTTNG_LOG_LEVEL_RULE_STATUS_INVALID = -3
};

enum lttng_event_rule_kernel_syscall_emission_site {
    LTTNG_EVENT_RULE_KERNEL_SYSCALL_EMISSION_SITE_ENTRY_EXIT = 0,
    LTTNG_EVENT_RULE_KERNEL_SYSCALL_EMISSION_SITE_ENTRY = 1,
    LTTNG_EVENT_RULE_KERNEL_SYSCALL_EMISSION_SITE_EXIT = 2,
    LTTNG_EVENT_RULE_KERNEL_SYSCALL_EMISSION_SITE_UNKNOWN = -1
};

enum lttng_event_rule_type lttng_event_rule_get_type(const struct lttng_event_rule *self);
void lttng_event_rule_destroy(struct lttng_event_rule *rule);

struct lttng_event_rule *lttng_event_rule_jul_logging_create(void);
enum lttng_event_rule_status
lttng_event_rule_jul_logging_get_name_pattern(const struct lttng_event_rule *self,
                                              const char **result);
enum lttng_event_rule_status
lttng_event_rule_jul_logging_set_name_pattern(struct lttng_event_rule *self, const char *value);
enum lttng_event_rule_status
lttng_event_rule_jul_logging_get_filter(const struct lttng_event_rule *self, const char **result);
enum lttng_event_rule_status lttng_event_rule_jul_logging_set_filter(struct lttng_event_rule *self,
                                                                     const char *value);
enum lttng_event_rule_status
lttng_event_rule_jul_logging_set_log_level_rule(struct lttng_event_rule *self,
                                                const struct lttng_log_level_rule *value);
enum lttng_event_rule_status
lttng_event_rule_jul_logging_get_log_level_rule(const struct lttng_event_rule *self,
                                                const struct lttng_log_level_rule **result);

struct lttng_event_rule *
lttng_event_rule_kernel_kprobe_create(const struct lttng_kernel_probe_location *location);
enum lttng_event_rule_status
lttng_event_rule_kernel_kprobe_get_event_name(const struct lttng_event_rule *self,
                                              const char **result);
enum lttng_event_rule_status
lttng_event_rule_kernel_kprobe_set_event_name(struct lttng_event_rule *self, const char *value);
enum lttng_event_rule_status
lttng_event_rule_kernel_kprobe_get_location(const struct lttng_event_rule *self,
                                            const struct lttng_kernel_probe_location **result);

struct lttng_event_rule *
lttng_event_rule_kernel_syscall_create(enum lttng_event_rule_kernel_syscall_emission_site site);
enum lttng_event_rule_status
lttng_event_rule_kernel_syscall_get_name_pattern(const struct lttng_event_rule *self,
                                                 const char **result);
enum lttng_event_rule_status
lttng_event_rule_kernel_syscall_set_name_pattern(struct lttng_event_rule *self, const char *value);
enum lttng_event_rule_status
lttng_event_rule_kernel_syscall_get_filter(const struct lttng_event_rule *self,
                                           const char **result);
enum lttng_event_rule_status
lttng_event_rule_kernel_syscall_set_filter(struct lttng_event_rule *self, const char *value);
enum lttng_event_rule_kernel_syscall_emission_site
lttng_event_rule_kernel_syscall_get_emission_site(const struct lttng_event_rule *self);

struct lttng_event_rule *lttng_event_rule_kernel_tracepoint_create(void);
enum lttng_event_rule_status
lttng_event_rule_kernel_tracepoint_get_name_pattern(const struct lttng_event_rule *self,
                                                    const char **result);
enum lttng_event_rule_status
lttng_event_rule_kernel_tracepoint_set_name_pattern(struct lttng_event_rule *self,
                                                    const char *value);
enum lttng_event_rule_status
lttng_event_rule_kernel_tracepoint_get_filter(const struct lttng_event_rule *self,
                                              const char **result);
enum lttng_event_rule_status
lttng_event_rule_kernel_tracepoint_set_filter(struct lttng_event_rule *self, const char *value);

struct lttng_event_rule *
lttng_event_rule_kernel_uprobe_create(const struct lttng_userspace_probe_location *location);
enum lttng_event_rule_status
lttng_event_rule_kernel_uprobe_get_event_name(const struct lttng_event_rule *self,
                                              const char **result);
enum lttng_event_rule_status
lttng_event_rule_kernel_uprobe_set_event_name(struct lttng_event_rule *self, const char *value);
enum lttng_event_rule_status
lttng_event_rule_kernel_uprobe_get_location(const struct lttng_event_rule *self,
                                            const struct lttng_userspace_probe_location **result);

struct lttng_event_rule *lttng_event_rule_log4j2_logging_create(void);
enum lttng_event_rule_status
lttng_event_rule_log4j2_logging_get_name_pattern(const struct lttng_event_rule *self,
                                                 const char **result);
enum lttng_event_rule_status
lttng_event_rule_log4j2_logging_set_name_pattern(struct lttng_event_rule *self, const char *value);
enum lttng_event_rule_status
lttng_event_rule_log4j2_logging_get_filter(const struct lttng_event_rule *self,
                                           const char **result);
enum lttng_event_rule_status
lttng_event_rule_log4j2_logging_set_filter(struct lttng_event_rule *self, const char *value);
enum lttng_event_rule_status
lttng_event_rule_log4j2_logging_set_log_level_rule(struct lttng_event_rule *self,
                                                   const struct lttng_log_level_rule *value);
enum lttng_event_rule_status
lttng_event_rule_log4j2_logging_get_log_level_rule(const struct lttng_event_rule *self,
                                                   const struct lttng_log_level_rule **result);

struct lttng_event_rule *lttng_event_rule_log4j_logging_create(void);
enum lttng_event_rule_status
lttng_event_rule_log4j_logging_get_name_pattern(const struct lttng_event_rule *self,
                                                const char **result);
enum lttng_event_rule_status
lttng_event_rule_log4j_logging_set_name_pattern(struct lttng_event_rule *self, const char *value);
enum lttng_event_rule_status
lttng_event_rule_log4j_logging_get_filter(const struct lttng_event_rule *self, const char **result);
enum lttng_event_rule_status
lttng_event_rule_log4j_logging_set_filter(struct lttng_event_rule *self, const char *value);
enum lttng_event_rule_status
lttng_event_rule_log4j_logging_set_log_level_rule(struct lttng_event_rule *self,
                                                  const struct lttng_log_level_rule *value);
enum lttng_event_rule_status
lttng_event_rule_log4j_logging_get_log_level_rule(const struct lttng_event_rule *self,
                                                  const struct lttng_log_level_rule **result);

struct lttng_event_rule *lttng_event_rule_python_logging_create(void);
enum lttng_event_rule_status
lttng_event_rule_python_logging_get_name_pattern(const struct lttng_event_rule *self,
                                                 const char **result);
enum lttng_event_rule_status
lttng_event_rule_python_logging_set_name_pattern(struct lttng_event_rule *self, const char *value);
enum lttng_event_rule_status
lttng_event_rule_python_logging_get_filter(const struct lttng_event_rule *self,
                                           const char **result);
enum lttng_event_rule_status
lttng_event_rule_python_logging_set_filter(struct lttng_event_rule *self, const char *value);
enum lttng_event_rule_status
lttng_event_rule_python_logging_set_log_level_rule(struct lttng_event_rule *self,
                                                   const struct lttng_log_level_rule *value);
enum lttng_event_rule_status
lttng_event_rule_python_logging_get_log_level_rule(const struct lttng_event_rule *self,
                                                   const struct lttng_log_level_rule **result);

struct lttng_event_rule *lttng_event_rule_user_tracepoint_create(void);
enum lttng_event_rule_status
lttng_event_rule_user_tracepoint_get_name_pattern(const struct lttng_event_rule *self,
                                                  const char **result);
enum lttng_event_rule_status
lttng_event_rule_user_tracepoint_set_name_pattern(struct lttng_event_rule *self, const char *value);
enum lttng_event_rule_status
lttng_event_rule_user_tracepoint_get_filter(const struct lttng_event_rule *self,
                                            const char **result);
enum lttng_event_rule_status
lttng_event_rule_user_tracepoint_set_filter(struct lttng_event_rule *self, const char *value);
enum lttng_event_rule_status
lttng_event_rule_user_tracepoint_set_log_level_rule(struct lttng_event_rule *self,
                                                    const struct lttng_log_level_rule *value);
enum lttng_event_rule_status
lttng_event_rule_user_tracepoint_get_log_level_rule(const struct lttng_event_rule *self,
                                                    const struct lttng_log_level_rule **result);
enum lttng_event_rule_status
lttng_event_rule_user_tracepoint_add_name_pattern_exclusion(struct lttng_event_rule *self,
                                                            const char *value);
enum lttng_event_rule_status lttng_event_rule_user_tracepoint_get_name_pattern_exclusion_count(
    const struct lttng_event_rule *self, unsigned *result);
enum lttng_event_rule_status lttng_event_rule_user_tracepoint_get_name_pattern_exclusion_at_index(
    const struct lttng_event_rule *rule, unsigned index, const char **exclusion);

enum lttng_log_level_rule_type
lttng_log_level_rule_get_type(const struct lttng_log_level_rule *self);
void lttng_log_level_rule_destroy(struct lttng_log_level_rule *rule);

struct lttng_log_level_rule *lttng_log_level_rule_at_least_as_severe_as_create(int level);
enum lttng_log_level_rule_status
lttng_log_level_rule_at_least_as_severe_as_get_level(const struct lttng_log_level_rule *self,
                                                     int *result);

struct lttng_log_level_rule *lttng_log_level_rule_exactly_create(int level);
enum lttng_log_level_rule_status
lttng_log_level_rule_exactly_get_level(const struct lttng_log_level_rule *self, int *result);

#ifdef __cplusplus
}
#endif

#endif
