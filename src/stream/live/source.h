/* A live session as a source for the reader. */
#pragma once

#include "ctf/reader/source.h"

/* It follows the session from now until that is destroyed. */
MUST_CHECK struct error *live_source_open(const char *url, struct byte_source **source);
