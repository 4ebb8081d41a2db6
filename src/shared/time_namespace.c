#include "shared/time_namespace.h"

#include "shared/digits.h"
#include "shared/loader_calls.h"

int64_t time_namespace_offset(void)
{
    char text[128] = "";
    /* The first line is the clock's name, then seconds and nanoseconds. */
    const char *rest =
        loader_read_text("/proc/self/timens_offsets", text, sizeof text) + sizeof "monotonic";

    while (*rest == ' ')
        rest++;

    const int64_t sign = *rest == '-' ? -1 : 1;
    rest += sign < 0;

    const int64_t seconds = sign * (int64_t)read_digits(&rest, 10);
    return seconds * 1000000000 + (int64_t)read_digits(&rest, 10);
}
