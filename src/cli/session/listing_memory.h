/* What `list` and `status` say of the memory that a channel's buffers hold. */
#pragma once

#include "cli/session/listing_mi.h"

void show_memory(const struct reply *reply, const struct channel_config *channel,
                 enum memory_detail detail);
struct element *describe_memory(struct element *parent, const struct reply *reply,
                                const struct channel_config *channel);
