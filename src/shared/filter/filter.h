/* Turns the filter of a user-space rule into the program that the probe links (program.h). */
#pragma once

#include "base/buffer.h"
#include "shared/filter/runtime.h"
#include "shared/filter/syntax.h"

/* Appends to `program`, which an error leaves as it was. */
MUST_CHECK struct error *filter_compile(const char *text, struct buffer *program);
