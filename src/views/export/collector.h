/* Posts spans to an OpenTelemetry collector, over HTTP. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <stdint.h>

struct collector;

MUST_CHECK struct error *collector_open(const char *address, struct collector **collector);
void collector_close(struct collector *collector);
DEFINE_CLEANUP(struct collector *, collector_close)

/* Tries again while the collector asks for that. */
MUST_CHECK struct error *collector_post(struct collector *collector, const struct buffer *json);
/* After the last post: an error if it took some requests only in part. Warns of what else it said.
 */
MUST_CHECK struct error *collector_finish(const struct collector *collector, uint64_t span_count);
