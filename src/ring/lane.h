/* Lanes are rings that a writer locks for one record, when it has no restartable sequence. */
#pragma once

#include "ring/write.h"

/*
 * One attempt, on the ring that it names in `*index`. Gives APPEND_INTERRUPTED, and the CPU's own
 * ring, if living writers hold every lane that the caller may take. It may change errno.
 */
enum append_result lane_append(const struct ring_writer *writer, struct record *record,
                               uint32_t *index);
