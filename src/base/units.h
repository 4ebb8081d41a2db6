/* Counts, sizes and durations, as users type them and as they like to read them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* Decimal, or hexadecimal after 0x. No sign, space or trailing text. */
bool parse_count(const char *text, uint64_t *count);
/* A count with an optional k, M or G (powers of 1024), which may be spelt kB or KiB. */
bool parse_size(const char *text, uint64_t *bytes);
/* A count with an optional ns, us, ms, s, m or h. A bare count is in `default_unit_ns`. */
bool parse_duration(const char *text, uint64_t default_unit_ns, uint64_t *nanoseconds);

/* Returned by value, so that `show_size(n).text` can be an argument of printf. */
struct shown {
    char text[32];
};

struct shown show_count(uint64_t count);            /* 1,234,567 */
struct shown show_size(uint64_t bytes);             /* 1.2 MiB */
struct shown show_duration(uint64_t nanoseconds);   /* 1.23 ms */
struct shown show_time_of_day(int64_t nanoseconds); /* 14:02:07.000000123, in local time */
struct shown show_stamp(time_t time); /* 20240301-140207, in local time, for a folder's name */
