/* This process's mapping of one channel's buffer. Successive bindings share it. */
#pragma once

#include "shared/channel_memory.h"
#include "shared/prefault.h"
#include "shared/rules.h"

#include <sys/types.h>

struct attachment {
    uint32_t references; /* 0 if the place is free */
    uint32_t epoch;
    uid_t user;
    bool is_file;
    struct channel_memory *memory;
    size_t size;
};

/* Wakes the tracer. `failure` is the errno with which a buffer could not be made, or 0. */
void ring_doorbell(const struct rules *rules, int failure);

/* Finds or creates the buffer for this process. NULL and errno on failure. */
struct attachment *attachment_open(const struct rules *rules, const struct rules_channel *channel);

/* Shares an attachment to the same channel, unless this process now needs a buffer of its own. */
struct attachment *attachment_reuse(struct attachment *attachment,
                                    const struct rules_channel *channel);
void attachment_release(struct attachment *attachment);

void attachment_prefault(const struct attachment *attachment, const struct rules_channel *channel,
                         bool with_lanes);
/* As the library starts. LTTng has a variable that prefaults every channel. */
void attachments_read_environment(void);
bool attachment_holds(uintptr_t address);
