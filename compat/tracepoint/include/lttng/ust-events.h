/*
 * The structures from which a provider is built by hand, laid out as in LTTng-UST 2.16. Such a
 * provider is served by the libraries for built binaries, whose thread it gets too.
 */
#ifndef _LTTNG_UST_EVENTS_H
#define _LTTNG_UST_EVENTS_H

#include <lttng/sillage/field_types.h>

#ifdef __cplusplus
extern "C" {
#endif

#define LTTNG_UST_PROVIDER_MAJOR 4
#define LTTNG_UST_PROVIDER_MAJOR_OLDEST_COMPATIBLE 3
#define LTTNG_UST_PROVIDER_MINOR 0

/* What the program describes. It must last until it is unregistered. */

struct lttng_ust_tracepoint_class {
    uint32_t struct_size;
    const struct lttng_ust_event_field *const *fields;
    size_t nr_fields;
    void (*probe_callback)(void);
    const char *signature; /* a tracepoint must have the same */
    const struct lttng_ust_probe_desc *probe_desc;
};

struct lttng_ust_event_desc {
    uint32_t struct_size;
    const char *event_name;
    const struct lttng_ust_probe_desc *probe_desc;
    const struct lttng_ust_tracepoint_class *tp_class;
    const int **loglevel;
    const char **model_emf_uri;
};

struct lttng_ust_probe_desc {
    uint32_t struct_size;
    const char *provider_name;
    const struct lttng_ust_event_desc *const *event_desc;
    unsigned nr_events;
    uint32_t major, minor;
};

struct lttng_ust_registered_probe *lttng_ust_probe_register(const struct lttng_ust_probe_desc *);
void lttng_ust_probe_unregister(struct lttng_ust_registered_probe *);

/* What its probes are given. They see one recorder, whatever the sessions and triggers. */

struct lttng_ust_probe_ctx {
    uint32_t struct_size;
    void *ip;
};

struct lttng_ust_session {
    uint32_t struct_size;
    struct lttng_ust_session_private *priv;
    int active;
};

enum lttng_ust_channel_type {
    LTTNG_UST_CHANNEL_TYPE_BUFFER
};

struct lttng_ust_channel_common {
    uint32_t struct_size;
    struct lttng_ust_channel_common_private *priv;
    enum lttng_ust_channel_type type;
    void *child;
    int enabled;
    struct lttng_ust_session *session;
};

struct lttng_ust_ring_buffer_ctx;

struct lttng_ust_channel_buffer_ops {
    uint32_t struct_size;
    struct lttng_ust_channel_buffer_ops_private *priv;
    /* Negative if nothing is to be written or committed. */
    int (*event_reserve)(struct lttng_ust_ring_buffer_ctx *);
    void (*event_commit)(struct lttng_ust_ring_buffer_ctx *);
    void (*event_write)(struct lttng_ust_ring_buffer_ctx *, const void *from, size_t size,
                        size_t alignment);
    /* Each of these writes one whole field: a string with its NUL, or text padded with zeros. */
    void (*event_strcpy)(struct lttng_ust_ring_buffer_ctx *, const char *from, size_t size);
    void (*event_pstrcpy_pad)(struct lttng_ust_ring_buffer_ctx *, const char *from, size_t size);
};

struct lttng_ust_channel_buffer {
    uint32_t struct_size;
    struct lttng_ust_channel_common *parent;
    struct lttng_ust_channel_buffer_private *priv;
    struct lttng_ust_channel_buffer_ops *ops;
};

enum lttng_ust_event_type {
    LTTNG_UST_EVENT_TYPE_RECORDER,
    LTTNG_UST_EVENT_TYPE_NOTIFIER
};

enum lttng_ust_event_filter_result {
    LTTNG_UST_EVENT_FILTER_ACCEPT,
    LTTNG_UST_EVENT_FILTER_REJECT
};

struct lttng_ust_event_common {
    uint32_t struct_size;
    struct lttng_ust_event_common_private *priv;
    enum lttng_ust_event_type type;
    void *child; /* the recorder */
    int enabled, eval_filter;
    int (*run_filter)(const struct lttng_ust_event_common *, const char *stack,
                      struct lttng_ust_probe_ctx *, void *filter);
};

struct lttng_ust_event_recorder {
    uint32_t struct_size;
    struct lttng_ust_event_common *parent;
    struct lttng_ust_event_recorder_private *priv;
    struct lttng_ust_channel_buffer *chan;
};

/* A probe's code for notifiers needs these two to compile, and never runs. */
struct lttng_ust_notification_ctx {
    uint32_t struct_size;
    int eval_capture;
};

struct lttng_ust_event_notifier {
    uint32_t struct_size;
    struct lttng_ust_event_common *parent;
    struct lttng_ust_event_notifier_private *priv;
    int eval_capture;
    void (*notification_send)(const struct lttng_ust_event_notifier *, const char *stack,
                              struct lttng_ust_probe_ctx *, struct lttng_ust_notification_ctx *);
};

#ifdef __cplusplus
}
#endif

#endif
