/* For the only writer of a ring, which brings events that already have their times. */
#pragma once

#include "shared/ring/append.h"

/*
 * `payload` must have RECORD_EXTENDED_HEADER writable bytes before it. False if the ring is full:
 * the caller may try again once it is drained, or count the event with ring_feed_lost().
 */
bool ring_feed(const struct ring_map *map, uint32_t index, uint32_t id, uint64_t time,
               char *payload, size_t size);
void ring_feed_lost(const struct ring_map *map, uint32_t index, uint64_t count);
