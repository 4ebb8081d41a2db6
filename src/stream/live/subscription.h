/* One viewer's attachment to one live session: the streams and traces that it is told about. */
#pragma once

#include "base/buffer.h"
#include "stream/live/broadcast.h"

struct subscription *subscription_new(struct broadcast *broadcast);
void subscription_free(struct subscription *subscription);
struct broadcast *subscription_broadcast(const struct subscription *subscription);

/* What the sender does. */
void subscription_add_packet(struct subscription *subscription, const char *path, uint64_t offset,
                             uint64_t size, const struct ctf_packet *header);
void subscription_truncate(struct subscription *subscription, const char *path, uint64_t size);
void subscription_move(struct subscription *subscription, const char *from, const char *to);
void subscription_end_stream(struct subscription *subscription, const char *path);

/* The reply to an attach, which lists the first of the streams that there are already. */
void subscription_welcome(struct subscription *subscription, struct buffer *reply);

/* The viewer's requests. Each appends its reply, or gives false if the id is another's. */
void subscription_list_new_streams(struct subscription *subscription, bool has_stopped_reading,
                                   struct buffer *reply);
bool subscription_next_index(struct subscription *subscription, uint64_t stream_id,
                             struct buffer *reply);
bool subscription_read_packet(struct subscription *subscription, uint64_t stream_id,
                              uint64_t offset, size_t size, struct buffer *reply);
bool subscription_read_metadata(struct subscription *subscription, uint64_t trace_id,
                                struct buffer *reply);

/* Whether the reply would be "nothing yet", and only the sender can change that. */
bool subscription_awaits_streams(const struct subscription *subscription);
bool subscription_awaits_index(const struct subscription *subscription, uint64_t stream_id);
