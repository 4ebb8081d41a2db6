/* Whether the cycle counter keeps time on this machine. For tracers, which tell their programs. */
#pragma once

#include "base/first_line.h"
#include "shared/ring/arch.h"

#include <string.h>

static inline bool clock_is_counter(void)
{
    char source[64];

    read_first_line("/sys/devices/system/clocksource/clocksource0/current_clocksource", source,
                    sizeof source);
    return *source && strcmp(source, ARCH_CLOCK_SOURCE) == 0;
}
