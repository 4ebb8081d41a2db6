/*
 * What binaries built with LTTng-UST before 2.13, the .NET runtime among them, share with its
 * libraries (.so.0), as in 2.10. Members keep LTTng's names; those that no probe reads are called
 * unread.
 */
#pragma once

#include "standin/abi_v1.h"

#define V0_PROVIDER_MAJOR 1

struct v0_list {
    struct v0_list *next, *prev;
};

struct v0_tracepoint {
    const char *name;
    int state;
    struct v1_tracepoint_probe *probes;
    int *tracepoint_provider_ref;
    const char *signature;
};

/* A provider's descriptions. */

enum v0_atype {
    v0_integer,
    v0_enum,
    v0_array,
    v0_sequence,
    v0_string,
    v0_float
};

struct v0_integer_type {
    unsigned size; /* in bits */
    unsigned short alignment;
    unsigned signedness : 1, reverse_byte_order : 1;
    unsigned base, encoding;
};

struct v0_enum_entry {
    struct v1_enum_value start, end;
    const char *string;
    unsigned options;
    char padding[12];
};

struct v0_enum_desc {
    const char *name;
    const struct v0_enum_entry *entries;
    unsigned nr_entries;
};

union v0_basic {
    struct v0_integer_type integer;
    struct {
        const struct v0_enum_desc *desc;
        struct v0_integer_type container_type;
    } enumeration;
    struct {
        unsigned exp_dig, mant_dig;
    } real;
    char padding[128];
};

struct v0_basic_type {
    enum v0_atype atype;
    union v0_basic basic;
};

struct v0_event_field {
    const char *name;
    enum v0_atype atype;
    union {
        union v0_basic basic;
        struct {
            struct v0_basic_type elem_type;
            unsigned length;
        } array;
        struct {
            struct v0_basic_type length_type, elem_type;
        } sequence;
    };
    unsigned nowrite;
    char padding[28];
};

struct v0_event_desc {
    const char *name;
    void (*probe_callback)(void);
    const void *ctx;
    const struct v0_event_field *fields;
    unsigned nr_fields;
    const int **loglevel;
    const char *signature;
    const char **model_emf_uri;
};

struct v0_probe_desc {
    const char *provider;
    const struct v0_event_desc **event_desc;
    unsigned nr_events;
    struct v0_list head, lazy_init_head; /* for the library's use */
    int lazy;
    uint32_t major, minor;
};

/* What a provider's probe reads and calls. */

struct v0_ring_buffer_ctx {
    void *chan;
    void *priv; /* the event */
    void *handle;
    size_t data_size;
    int largest_align, cpu;
    void *buf; /* for the library's use */
    size_t slot_size;
    unsigned long buf_offset, pre_offset;
    uint64_t tsc;
    unsigned rflags, ctx_len;
    void *ip;
};

struct v0_channel_ops {
    void *unread_1[2];
    union {
        void *unread_2;
        unsigned long has_strcpy : 1;
    };
    void *unread_3;
    int (*event_reserve)(struct v0_ring_buffer_ctx *context, uint32_t id);
    void (*event_commit)(struct v0_ring_buffer_ctx *context);
    void (*event_write)(struct v0_ring_buffer_ctx *context, const void *from, size_t size);
    void *unread_4[4];
    void (*event_strcpy)(struct v0_ring_buffer_ctx *context, const char *from, size_t size);
};

struct v0_session {
    int active;
};

struct v0_channel {
    void *chan;
    int enabled;
    void *ctx;
    const struct v0_session *session;
    unsigned unread_1[3];
    struct v0_list node;
    const struct v0_channel_ops *ops;
    int header_type;
    void *handle;
};

struct v0_bytecode_runtime {
    void *bc;
    uint64_t (*filter)(void *runtime, const char *stack);
    int link_failed;
    struct v0_list node;
};

struct v0_event {
    unsigned id;
    const struct v0_channel *chan;
    int enabled;
    void *unread_1[2];
    void *ctx;
    unsigned instrumentation;
    void *unread_2[5];
    unsigned unread_3;
    struct v0_list bytecode_runtime_head;
    int has_enablers_without_bytecode;
};
