/*
 * In a snapshot, each CPU's buffer reaches back to another moment. Until all of a channel's have
 * begun, a thread that moved between CPUs has gaps that nothing shows, so its events can't be
 * paired.
 */
#pragma once

#include "base/map.h"
#include "ctf/reader/reader.h"

struct horizons {
    struct map by_channel; /* to one more than an index of `times` */
    struct map by_stream;  /* the same, or UINT64_MAX if it has none */
    VECTOR(int64_t) times;
    int64_t latest; /* start it at INT64_MIN */
};

/* Notes a stream whose packets before `begin` are gone. */
void horizons_add(struct horizons *horizons, const struct ctf_stream *stream, int64_t begin);
/* From when the stream's channel is whole. */
int64_t horizon_of(struct horizons *horizons, const struct ctf_stream *stream);
void horizons_free(struct horizons *horizons);
