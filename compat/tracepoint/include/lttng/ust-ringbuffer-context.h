/* What a provider that is built by hand passes from an event's reservation to its commit. */
#ifndef _LTTNG_UST_RING_BUFFER_CONTEXT_H
#define _LTTNG_UST_RING_BUFFER_CONTEXT_H

#include <lttng/ust-compiler.h>
#include <stddef.h>
#include <stdint.h>

struct lttng_ust_probe_ctx;
struct lttng_ust_ring_buffer_ctx_private;

struct lttng_ust_ring_buffer_ctx {
    uint32_t struct_size;
    void *client_priv; /* the event's recorder */
    size_t data_size;  /* of all the writes together */
    int largest_align;
    struct lttng_ust_probe_ctx *probe_ctx;
    struct lttng_ust_ring_buffer_ctx_private *priv;
};

static inline lttng_ust_notrace void
lttng_ust_ring_buffer_ctx_init(struct lttng_ust_ring_buffer_ctx *context, void *recorder,
                               size_t size, int alignment, struct lttng_ust_probe_ctx *caller)
{
    const struct lttng_ust_ring_buffer_ctx fresh = {sizeof fresh, recorder, size,
                                                    alignment,    caller,   NULL};

    *context = fresh;
}

/* Fields are never padded. */
#define LTTNG_UST_RING_BUFFER_ALIGN_ATTR __attribute__((packed))
#define lttng_ust_ring_buffer_align(offset, alignment) ((void)(offset), (void)(alignment), 0U)

#endif
