/* How much memory a channel's buffers hold, and giving back what they do not need. */
#ifndef LTTNG_RECLAIM_H
#define LTTNG_RECLAIM_H

#include <lttng/domain.h>

#ifdef __cplusplus
extern "C" {
#endif

struct lttng_data_stream_info;
struct lttng_data_stream_info_set;
struct lttng_data_stream_info_sets;
struct lttng_reclaim_handle;

enum lttng_reclaim_channel_memory_status {
    LTTNG_RECLAIM_CHANNEL_MEMORY_STATUS_OK = 0,
    LTTNG_RECLAIM_CHANNEL_MEMORY_STATUS_ERROR = -1,
    LTTNG_RECLAIM_CHANNEL_MEMORY_STATUS_INVALID_PARAMETER = -2,
    LTTNG_RECLAIM_CHANNEL_MEMORY_STATUS_RECLAMATION_IN_PROGRESS = -3,
    LTTNG_RECLAIM_CHANNEL_MEMORY_STATUS_NOT_SUPPORTED = -4,
    LTTNG_RECLAIM_CHANNEL_MEMORY_STATUS_SESSION_NOT_FOUND = -5,
    LTTNG_RECLAIM_CHANNEL_MEMORY_STATUS_CHANNEL_NOT_FOUND = -6
};

enum lttng_reclaim_handle_status {
    LTTNG_RECLAIM_HANDLE_STATUS_OK = 0,
    LTTNG_RECLAIM_HANDLE_STATUS_COMPLETED = 1,
    LTTNG_RECLAIM_HANDLE_STATUS_TIMEOUT = 2,
    LTTNG_RECLAIM_HANDLE_STATUS_INVALID = -1,
    LTTNG_RECLAIM_HANDLE_STATUS_ERROR = -2
};

enum lttng_app_bitness {
    LTTNG_APP_BITNESS_32 = 0,
    LTTNG_APP_BITNESS_64 = 1
};

enum lttng_data_stream_info_status {
    LTTNG_DATA_STREAM_INFO_STATUS_OK = 0,
    LTTNG_DATA_STREAM_INFO_STATUS_NONE = 1,
    LTTNG_DATA_STREAM_INFO_STATUS_ERROR = -1,
    LTTNG_DATA_STREAM_INFO_STATUS_INVALID_PARAMETER = -2
};

enum lttng_channel_get_data_stream_info_sets_status {
    LTTNG_CHANNEL_GET_DATA_STREAM_INFO_SETS_STATUS_OK = 0,
    LTTNG_CHANNEL_GET_DATA_STREAM_INFO_SETS_STATUS_ERROR = -1,
    LTTNG_CHANNEL_GET_DATA_STREAM_INFO_SETS_STATUS_INVALID_PARAMETER = -2,
    LTTNG_CHANNEL_GET_DATA_STREAM_INFO_SETS_STATUS_UNSUPPORTED_DOMAIN = -3
};

enum lttng_channel_get_data_stream_info_sets_status
lttng_channel_get_data_stream_info_sets(const char *session_name, const char *channel_name,
                                        enum lttng_domain_type domain,
                                        const struct lttng_data_stream_info_sets **sets);

enum lttng_data_stream_info_status
lttng_data_stream_info_get_cpu_id(const struct lttng_data_stream_info *self, unsigned *result);
enum lttng_data_stream_info_status
lttng_data_stream_info_get_memory_usage(const struct lttng_data_stream_info *self,
                                        uint64_t *result);
enum lttng_data_stream_info_status
lttng_data_stream_info_get_max_memory_usage(const struct lttng_data_stream_info *self,
                                            uint64_t *result);
enum lttng_data_stream_info_status
lttng_data_stream_info_set_get_count(const struct lttng_data_stream_info_set *self,
                                     unsigned *result);
enum lttng_data_stream_info_status
lttng_data_stream_info_set_get_at_index(const struct lttng_data_stream_info_set *set,
                                        unsigned index,
                                        const struct lttng_data_stream_info **member);
enum lttng_data_stream_info_status
lttng_data_stream_info_set_get_uid(const struct lttng_data_stream_info_set *self, uid_t *result);
enum lttng_data_stream_info_status
lttng_data_stream_info_set_get_pid(const struct lttng_data_stream_info_set *self, pid_t *result);
enum lttng_data_stream_info_status
lttng_data_stream_info_set_get_app_bitness(const struct lttng_data_stream_info_set *self,
                                           enum lttng_app_bitness *result);

enum lttng_data_stream_info_status
lttng_data_stream_info_sets_get_count(const struct lttng_data_stream_info_sets *self,
                                      unsigned *result);
enum lttng_data_stream_info_status
lttng_data_stream_info_sets_get_at_index(const struct lttng_data_stream_info_sets *set,
                                         unsigned index,
                                         const struct lttng_data_stream_info_set **member);
void lttng_data_stream_info_sets_destroy(const struct lttng_data_stream_info_sets *sets);

/* The work is done when it returns. */
enum lttng_reclaim_channel_memory_status
lttng_reclaim_channel_memory(const char *session_name, const char *channel_name,
                             enum lttng_domain_type domain, uint64_t older_than_us,
                             struct lttng_reclaim_handle **handle);

enum lttng_reclaim_handle_status
lttng_reclaim_handle_get_reclaimed_subbuffer_count(const struct lttng_reclaim_handle *self,
                                                   uint64_t *result);
enum lttng_reclaim_handle_status
lttng_reclaim_handle_get_pending_subbuffer_count(const struct lttng_reclaim_handle *self,
                                                 uint64_t *result);
void lttng_reclaim_handle_destroy(struct lttng_reclaim_handle *handle);

enum lttng_reclaim_handle_status
lttng_reclaim_handle_wait_for_completion(struct lttng_reclaim_handle *handle, int timeout_ms);

#ifdef __cplusplus
}
#endif

#endif
