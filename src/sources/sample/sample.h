/* The source of `record --sample`: the stacks of a process and its descendants, and their switches.
 */
#pragma once

#include "sources/source.h"

enum {
    USUAL_SAMPLE_RATE = 1000,
    HIGHEST_SAMPLE_RATE = 20000,
};

extern const struct event_source_ops sample_source_ops;
