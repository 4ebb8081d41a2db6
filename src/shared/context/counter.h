/*
 * A thread's perf counters. The program may close any descriptor and reuse its number at any time,
 * so a counter keeps one only if it can be read in no other way.
 */
#pragma once

#include "shared/context/runtime.h"

bool counter_type_valid(uint32_t perf_type);
/* Starts counting on the calling thread. Gives a descriptor, or -1 and errno. */
int counter_open(const struct context_spec *spec);
/* The count since this thread first asked for it, or CONTEXT_COUNTER_FAILED. */
uint64_t counter_read(const struct context_spec *spec, struct context_cache *cache);
