/* One viewer's attachment to one live session: the streams and traces that it is told about. */
#pragma once

#include "base/buffer.h"
#include "stream/live/broadcast.h"

struct watch *watch_new(struct broadcast *broadcast);
void watch_free(struct watch *watch);
struct broadcast *watch_broadcast(const struct watch *watch);
size_t watch_stream_count(const struct watch *watch);

/* What the sender does. */
void watch_add_packet(struct watch *watch, const char *path, uint64_t offset, uint64_t size,
                      const struct ctf_packet *header);
void watch_truncate(struct watch *watch, const char *path, uint64_t size);
void watch_move(struct watch *watch, const char *from, const char *to);
void watch_end_stream(struct watch *watch, const char *path);

/* What the viewer asks. Each appends its reply, or gives false if the id is not this watch's. */
void watch_list_new_streams(struct watch *watch, struct buffer *reply);
bool watch_next_index(struct watch *watch, uint64_t stream_id, struct buffer *reply);
bool watch_read_packet(struct watch *watch, uint64_t stream_id, uint64_t offset, size_t size,
                       struct buffer *reply);
bool watch_read_metadata(struct watch *watch, uint64_t trace_id, struct buffer *reply);

/* Whether the reply would be "nothing yet", and only the sender can change that. */
bool watch_awaits_streams(const struct watch *watch);
bool watch_awaits_index(const struct watch *watch, uint64_t stream_id);
