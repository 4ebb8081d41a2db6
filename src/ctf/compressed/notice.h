/*
 * A declaration that means nothing, at the start of a compressed trace's TSDL. babeltrace2 refuses
 * the streams with no hint of why, but first warns of this attribute by its name.
 */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

#define CTF_TSDL_SIGNATURE "/* CTF 1.8 */\n\n"
#define COMPRESSION_NOTICE                                                                    \
    "typealias integer { size = 8; This_trace_is_compressed__Run_sillage_decompress_on_it = " \
    "1; } := sillage_compressed_t;\n"

/* Adds it to a metadata file's bytes, or takes it out. False if they stay as they are. */
bool set_compression_notice(struct buffer *metadata, bool is_wanted);
