/* Where a probe goes. A location owns no other memory, so a listing can hold one in its block. */
#pragma once

#include "ctl/accessors.h"

struct lttng_kernel_probe_location {
    char symbol[LTTNG_SYMBOL_NAME_LEN]; /* empty for an address */
    uint64_t offset;                    /* or that address */
};

struct lttng_userspace_probe_location_lookup_method {
    enum lttng_userspace_probe_location_lookup_method_type type;
};

struct lttng_userspace_probe_location {
    char binary[LTTNG_PATH_MAX], name[LTTNG_SYMBOL_NAME_LEN];
    char provider[LTTNG_SYMBOL_NAME_LEN]; /* empty for a function */
    struct lttng_userspace_probe_location_lookup_method method;
    /* Only one that the caller made has these; otherwise they are -1 and NULL. */
    int descriptor;
    struct lttng_userspace_probe_location_lookup_method *given_method;
};

/* To and from a rule's `location`. The texts are to be freed. */
char *kernel_probe_text(const struct lttng_kernel_probe_location *location);
MUST_CHECK struct error *userspace_probe_text(const struct lttng_userspace_probe_location *location,
                                              char **text);
void kernel_probe_read(const char *text, struct lttng_kernel_probe_location *location);
void userspace_probe_read(const char *text, struct lttng_userspace_probe_location *location);

struct lttng_userspace_probe_location *
userspace_probe_copy(const struct lttng_userspace_probe_location *location);
