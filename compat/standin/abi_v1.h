/*
 * What binaries built with LTTng-UST 2.13 to 2.16 share with its libraries (.so.1). Members keep
 * LTTng's names, by which tests/programs/lttng_ust/layout.c compares the two.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define V1_PROVIDER_MAJOR 3
/* From 2.16. It adds the two kinds of blob, and moves nothing. */
#define V1_PROVIDER_MAJOR_WITH_BLOBS 4

/* A tracepoint calls each of an array of these, which ends with a NULL function. */
struct v1_tracepoint_probe {
    void (*func)(void);
    void *data;
};

struct v1_tracepoint {
    uint32_t struct_size;
    const char *provider_name, *event_name;
    int state;
    struct v1_tracepoint_probe *probes;
    int *tracepoint_provider_ref;
    const char *signature;
};

/* A provider's descriptions. */

enum v1_type {
    v1_type_integer = 0,
    v1_type_string = 1,
    v1_type_float = 2,
    v1_type_enum = 4,
    v1_type_array = 5,
    v1_type_sequence = 6,
    v1_type_fixed_length_blob = 8,
    v1_type_variable_length_blob = 9, /* whose length is the field before it */
};

struct v1_type_common {
    enum v1_type type;
};

struct v1_type_integer {
    struct v1_type_common parent;
    uint32_t struct_size;
    unsigned size; /* in bits */
    unsigned short alignment;
    unsigned signedness : 1, reverse_byte_order : 1;
    unsigned base;
};

struct v1_type_float {
    struct v1_type_common parent;
    uint32_t struct_size;
    unsigned exp_dig, mant_dig;
};

struct v1_enum_value {
    unsigned long long value;
    unsigned signedness : 1;
};

#define V1_ENUM_ENTRY_OPTION_IS_AUTO 1

struct v1_enum_entry {
    uint32_t struct_size;
    struct v1_enum_value start, end;
    const char *string;
    unsigned options;
};

struct v1_enum_desc {
    uint32_t struct_size;
    const char *name;
    const struct v1_enum_entry *const *entries;
    unsigned nr_entries;
};

struct v1_type_enum {
    struct v1_type_common parent;
    uint32_t struct_size;
    const struct v1_enum_desc *desc;
    const struct v1_type_common *container_type;
};

struct v1_type_array {
    struct v1_type_common parent;
    uint32_t struct_size;
    const struct v1_type_common *elem_type;
    unsigned length, alignment, encoding;
};

/* Its length is the field before it. */
struct v1_type_sequence {
    struct v1_type_common parent;
    uint32_t struct_size;
    const char *length_name;
    const struct v1_type_common *elem_type;
    unsigned alignment, encoding;
};

struct v1_type_fixed_length_blob {
    struct v1_type_common parent;
    uint32_t struct_size;
    unsigned long length;
};

struct v1_event_field {
    uint32_t struct_size;
    const char *name;
    const struct v1_type_common *type;
    unsigned nowrite : 1, nofilter : 1;
};

struct v1_tracepoint_class {
    uint32_t struct_size;
    const struct v1_event_field *const *fields;
    size_t nr_fields;
    void (*probe_callback)(void);
    const char *signature;
};

struct v1_event_desc {
    uint32_t struct_size;
    const char *event_name;
    const struct v1_probe_desc *probe_desc;
    const struct v1_tracepoint_class *tp_class;
    const int **loglevel;
    const char **model_emf_uri;
};

struct v1_probe_desc {
    uint32_t struct_size;
    const char *provider_name;
    const struct v1_event_desc *const *event_desc;
    unsigned nr_events;
    uint32_t major, minor;
};

/* What a provider's probe reads and calls. */

struct v1_probe_ctx {
    uint32_t struct_size;
    void *ip;
};

struct v1_ring_buffer_ctx {
    uint32_t struct_size;
    void *client_priv; /* the recorder */
    size_t data_size;
    int largest_align;
    struct v1_probe_ctx *probe_ctx;
    void *priv;
};

struct v1_channel_buffer_ops {
    uint32_t struct_size;
    void *priv;
    int (*event_reserve)(struct v1_ring_buffer_ctx *context);
    void (*event_commit)(struct v1_ring_buffer_ctx *context);
    void (*event_write)(struct v1_ring_buffer_ctx *context, const void *from, size_t size,
                        size_t alignment);
    void (*event_strcpy)(struct v1_ring_buffer_ctx *context, const char *from, size_t size);
    void (*event_pstrcpy_pad)(struct v1_ring_buffer_ctx *context, const char *from, size_t size);
};

struct v1_session {
    uint32_t struct_size;
    void *priv;
    int active;
};

struct v1_channel_common {
    uint32_t struct_size;
    void *priv;
    unsigned type;
    void *child;
    int enabled;
    const struct v1_session *session;
};

struct v1_channel_buffer {
    uint32_t struct_size;
    const struct v1_channel_common *parent;
    void *priv;
    const struct v1_channel_buffer_ops *ops;
};

#define V1_EVENT_TYPE_RECORDER 0
#define V1_EVENT_FILTER_ACCEPT 0
#define V1_EVENT_FILTER_REJECT 1

struct v1_event_common {
    uint32_t struct_size;
    void *priv;
    unsigned type;
    void *child;
    int enabled, eval_filter;
    int (*run_filter)(const struct v1_event_common *event, const char *stack,
                      struct v1_probe_ctx *probe, void *filter);
};

struct v1_event_recorder {
    uint32_t struct_size;
    struct v1_event_common *parent;
    void *priv;
    const struct v1_channel_buffer *chan;
};
