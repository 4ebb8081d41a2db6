/* A tracepoint as LTTng-UST lays it out, for providers that are built by hand. */
#ifndef _LTTNG_UST_TRACEPOINT_TYPES_H
#define _LTTNG_UST_TRACEPOINT_TYPES_H

#include <stdint.h>

struct lttng_ust_tracepoint_probe {
    void (*func)(void);
    void *data; /* a struct lttng_ust_event_common, to pass as the first argument */
};

struct lttng_ust_tracepoint {
    uint32_t struct_size;
    const char *provider_name;
    const char *event_name;
    int state;                                 /* not 0 while the event may be wanted */
    struct lttng_ust_tracepoint_probe *probes; /* NULL, or ends with a NULL function */
    int *tracepoint_provider_ref;
    const char *signature;
};

#endif
