/* A set of buffers, with its own rules. Times are in microseconds. */
#ifndef LTTNG_CHANNEL_H
#define LTTNG_CHANNEL_H

#include <lttng/event.h>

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

#ifdef __cplusplus
}
#endif

#endif
