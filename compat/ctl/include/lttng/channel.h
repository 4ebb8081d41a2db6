/* A set of buffers, with its own rules. Times are in microseconds. */
#ifndef LTTNG_CHANNEL_H
#define LTTNG_CHANNEL_H

#include <lttng/event.h>
#include <lttng/lttng-error.h>

#ifdef __cplusplus
extern "C" {
#endif

struct lttng_channel_attr {
    int overwrite; /* -1 for what suits the session */
    uint64_t subbuf_size;
    uint64_t num_subbuf;
    unsigned int switch_timer_interval;
    unsigned int read_timer_interval;
    enum lttng_event_output output;
    uint64_t tracefile_size;
    uint64_t tracefile_count;
    unsigned int live_timer_interval;
    uint32_t align_to_64;
    union {
        uint64_t padding;
        void *ptr;
    } extended; /* the library's */
    char padding[268];
};

struct lttng_channel {
    char name[LTTNG_SYMBOL_NAME_LEN];
    uint32_t enabled;
    struct lttng_channel_attr attr;
    char padding[16];
};

/* With the domain's defaults. NULL if its kind of buffers does not suit it. */
struct lttng_channel *lttng_channel_create(struct lttng_domain *domain);
void lttng_channel_destroy(struct lttng_channel *channel);
/* For attributes that were zeroed, or that came from the library. */
void lttng_channel_set_default_attr(struct lttng_domain *domain, struct lttng_channel_attr *attr);

int lttng_enable_channel(struct lttng_handle *handle, struct lttng_channel *channel);
int lttng_disable_channel(struct lttng_handle *handle, const char *name);
int lttng_list_channels(struct lttng_handle *handle, struct lttng_channel **channels);

/* As they were when the channel was listed. */
int lttng_channel_get_discarded_event_count(struct lttng_channel *channel, uint64_t *count);
int lttng_channel_get_lost_packet_count(struct lttng_channel *channel, uint64_t *count);

/* For a channel that came from the library. A timeout of -1 waits for ever. */
int lttng_channel_get_monitor_timer_interval(struct lttng_channel *channel, uint64_t *interval);
int lttng_channel_set_monitor_timer_interval(struct lttng_channel *channel, uint64_t interval);
int lttng_channel_get_blocking_timeout(struct lttng_channel *channel, int64_t *timeout);
int lttng_channel_set_blocking_timeout(struct lttng_channel *channel, int64_t timeout);

enum lttng_channel_allocation_policy {
    LTTNG_CHANNEL_ALLOCATION_POLICY_PER_CPU = 0,
    LTTNG_CHANNEL_ALLOCATION_POLICY_PER_CHANNEL = 1
};

enum lttng_channel_preallocation_policy {
    LTTNG_CHANNEL_PREALLOCATION_POLICY_PREALLOCATE = 0,
    LTTNG_CHANNEL_PREALLOCATION_POLICY_ON_DEMAND = 1
};

enum lttng_channel_status {
    LTTNG_CHANNEL_STATUS_OK = 0,
    LTTNG_CHANNEL_STATUS_UNSET = 1,
    LTTNG_CHANNEL_STATUS_INVALID = -1
};

enum lttng_channel_status
lttng_channel_get_watchdog_timer_interval(const struct lttng_channel *self, uint64_t *result);
enum lttng_channel_status lttng_channel_set_watchdog_timer_interval(struct lttng_channel *self,
                                                                    uint64_t value);
enum lttng_channel_status
lttng_channel_get_preallocation_policy(const struct lttng_channel *self,
                                       enum lttng_channel_preallocation_policy *result);
enum lttng_channel_status
lttng_channel_set_preallocation_policy(struct lttng_channel *self,
                                       enum lttng_channel_preallocation_policy value);
enum lttng_channel_status
lttng_channel_get_automatic_memory_reclamation_policy(const struct lttng_channel *self,
                                                      uint64_t *result);
enum lttng_channel_status
lttng_channel_set_automatic_memory_reclamation_policy(struct lttng_channel *self, uint64_t value);
enum lttng_error_code
lttng_channel_get_allocation_policy(const struct lttng_channel *channel,
                                    enum lttng_channel_allocation_policy *policy);
enum lttng_error_code
lttng_channel_set_allocation_policy(struct lttng_channel *channel,
                                    enum lttng_channel_allocation_policy policy);

#ifdef __cplusplus
}
#endif

#endif
