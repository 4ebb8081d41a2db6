#pragma once

#include "base/buffer.h"
#include "base/error.h"

/*
 * Runs a program until it closes its standard output and error, and gathers both. It fails if the
 * program does, with the program's words as the cause. A negative timeout waits for ever.
 */
MUST_CHECK struct error *spawn_and_gather(char *const *command, int timeout_ms,
                                          struct buffer *output);
