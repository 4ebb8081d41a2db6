/*
 * CTF 2's metadata for a trace that Sillage writes. It is made from the trace's TSDL, so the two
 * formats can't differ in what they say, and the streams are the same in both.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <stdbool.h>

/*
 * `preamble` is from ctf_write_preamble(), and is needed each time for its named types. It is
 * appended only if `with_preamble`, and then `declarations` are.
 */
MUST_CHECK struct error *ctf_2_write(struct buffer *out, const char *preamble, bool with_preamble,
                                     const char *declarations);
