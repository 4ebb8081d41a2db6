/* A viewer's end of the lttng-live protocol, with any relay. Every call waits for its reply. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "stream/live/abi.h"

#include <stdbool.h>

struct live_client {
    int socket;
    char *url;
    uint64_t session_id;
    uint32_t timer_us;
    bool lists_formats; /* the relay does */
};

/*
 * Attaches to the session that the URL names: net://RELAY[:PORT], followed by /host/HOST/SESSION,
 * by /SESSION, or by nothing if the relay has only one. Needs closing even after a failure.
 */
MUST_CHECK struct error *live_client_open(struct live_client *client, const char *url,
                                          struct live_stream_list *streams);
void live_client_close(struct live_client *client);

/* Numbers in all results are in the machine's byte order. */
MUST_CHECK struct error *live_client_ask_streams(struct live_client *client,
                                                 struct live_stream_list *streams);
/* To be called once for each stream of a list, before any other call. */
MUST_CHECK struct error *live_client_next_stream(struct live_client *client,
                                                 struct live_stream *stream);
MUST_CHECK struct error *live_client_next_index(struct live_client *client, uint64_t stream_id,
                                                struct live_index *index);
/* Appends what the relay gives of a range. That is nothing if it first wants `*flags` heeded. */
MUST_CHECK struct error *live_client_get_packet(struct live_client *client, uint64_t stream_id,
                                                uint64_t offset, uint64_t size,
                                                struct buffer *bytes, uint32_t *flags);
/* Appends all the metadata that is new. */
MUST_CHECK struct error *live_client_get_metadata(struct live_client *client, uint64_t stream_id,
                                                  struct buffer *bytes);
