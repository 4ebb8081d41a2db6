/* Copies one stream file in its other form. The errors here name no file. */
#pragma once

#include "base/error.h"
#include "ctf/reader/plan.h"

#include <stdio.h>

/* Each piece is decompressed and compared before it is written. The plan is the trace's. */
MUST_CHECK struct error *compress_file(int file, uint64_t size, const struct decode_plan *plan,
                                       FILE *out);
/* Packets that are damaged or cut off are left out, which `*is_whole` then says. */
MUST_CHECK struct error *decompress_file(int file, uint64_t size, FILE *out, bool *is_whole);
