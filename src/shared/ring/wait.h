/* How a writer in a blocking channel waits for room, and when it gives up. */
#pragma once

#include "shared/ring/write.h"

/* One record's waiting. It starts zeroed. */
struct room_wait {
    uint64_t waited_ns;
    uint64_t checked_at;     /* when `waited_ns` was last brought up to date */
    uint64_t drain_progress; /* as last seen */
    uint64_t stalled_ns;     /* waited since that changed */
};

/* Waits for a short while at most. False if the writer should give up. It may change errno. */
bool wait_for_room(const struct ring_writer *writer, uint32_t index, struct room_wait *wait);
