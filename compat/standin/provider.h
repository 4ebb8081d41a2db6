/* A prebuilt provider as the stand-in holds it, whichever of LTTng's interfaces it came by. */
#pragma once

#include "standin/abi_v0.h"
#include "standin/abi_v1.h"
#include "standin/lent_strings.h"
#include "tracepoint/linkage.h"

#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

struct standin_event {
    struct sillage_tp_identity identity;
    struct v1_tracepoint_probe probes[2]; /* what its linked tracepoints point at */
    struct sillage_site site;
    struct sillage_description description;
    struct sillage_field *fields;
    bool has_pointers;    /* a string, an array or a sequence is written */
    bool has_filter_only; /* a field is not written, so only the probe's filter stack has it */
    bool stack_is_values; /* that stack can be passed to the library as it is */
    struct lent_strings lent_strings;
    void (*relayed_probe)(void); /* if `probes` has lent_strings_relay() in its place */

    /* The probe's argument. */
    union {
        struct {
            struct v1_event_common common;
            struct v1_event_recorder recorder;
        } v1;
        struct {
            struct v0_event event;
            struct v0_bytecode_runtime filter;
        } v0;
    };
};

_Static_assert(offsetof(struct standin_event, v1) ==
                   offsetof(struct standin_event, relayed_probe) + sizeof(void *),
               "lent_strings_relay() counts on this");

struct standin_provider {
    struct linkage_provider linkage;
    struct standin_event events[];
};

/* Returns NULL if there is no memory. */
struct standin_provider *standin_provider_create(size_t event_count);

/* What the two interfaces' descriptions of an event have in common. */
struct standin_outline {
    const char *provider; /* NULL if `name` starts with it */
    const char *name;
    const char *signature;
    void (*probe)(void);
    const int *const *level;
    const char *const *model_uri;
    size_t most_fields;
};

/* Returns the event, ready for its fields, or NULL if there is no memory. */
struct standin_event *standin_provider_add(struct standin_provider *provider,
                                           const struct standin_outline *outline);

/* The field has no type yet. One that is left so has its event reported as not recordable. */
struct sillage_field *standin_event_add_field(struct standin_event *event, const char *name,
                                              bool filter_only);

void standin_field_set_integer(struct sillage_field *field, unsigned bits, bool is_signed,
                               bool swapped, unsigned base);
void standin_field_set_float(struct sillage_field *field, unsigned bits);
/* Returns false if there is no memory. */
bool standin_field_reserve_labels(struct sillage_field *field, size_t count);
void standin_field_add_label(struct sillage_field *field, const char *label, bool automatic,
                             uint64_t first, uint64_t last);

/* Call it after the last field. */
void standin_event_finish(struct standin_event *event);

void standin_provider_publish(struct standin_provider *provider);
/* Withdraws a published provider and frees it. Takes NULL. */
void standin_provider_destroy(struct standin_provider *provider);
