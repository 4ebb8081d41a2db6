/* A time namespace moves CLOCK_MONOTONIC, so a program and its tracer may disagree about it. */
#pragma once

#include <stdint.h>

/* Nanoseconds by which this process is ahead of the machine; 0 without /proc. May change errno. */
int64_t time_namespace_offset(void);
