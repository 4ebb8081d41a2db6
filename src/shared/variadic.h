/* For the functions that stand in front of libc's syscall() and prctl(). */
#pragma once

#include <stdarg.h>

/* Like libc's, they read every possible argument, which AddressSanitizer must not see. */
#define READ_ARGUMENTS(last_named, out, count)           \
    do {                                                 \
        va_list list_;                                   \
        va_start(list_, last_named);                     \
        for (int index_ = 0; index_ < (count); index_++) \
            (out)[index_] = va_arg(list_, long);         \
        va_end(list_);                                   \
    } while (0)
