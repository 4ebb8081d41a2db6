#pragma once

#include "base/vector.h"

/* Warns of each session that is recording below these paths, as its buffers hold more events. */
void warn_of_unfinished_traces(const string_vector *paths);
