#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

struct unit {
    const char *name;
    uint64_t factor;
};

#define KIB UINT64_C(1024)
#define SECOND UINT64_C(1000000000)

static const struct unit no_units[] = {{0}};
static const struct unit size_units[] = {
    {"B", 1},
    {"k", KIB},
    {"kB", KIB},
    {"KiB", KIB},
    {"M", KIB << 10},
    {"MB", KIB << 10},
    {"MiB", KIB << 10},
    {"G", KIB << 20},
    {"GB", KIB << 20},
    {"GiB", KIB << 20},
    {0},
};
static const struct unit duration_units[] = {
    {"ns", 1},     {"us", 1000},       {"µs", 1000},         {"ms", 1000000},
    {"s", SECOND}, {"m", 60 * SECOND}, {"h", 3600 * SECOND}, {0},
};

static bool parse_scaled(const char *text, const struct unit *units, uint64_t default_factor,
                         uint64_t *result)
{
    char *suffix;

    if (!isdigit((unsigned char)*text))
        return false;
    errno = 0;
    uint64_t count = strtoull(text, &suffix, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    if (errno)
        return false;
    if (!*suffix)
        return !__builtin_mul_overflow(count, default_factor, result);
    for (; units->name; units++)
        if (strcasecmp(suffix, units->name) == 0)
            return !__builtin_mul_overflow(count, units->factor, result);
    return false;
}

bool parse_count(const char *text, uint64_t *count)
{
    return parse_scaled(text, no_units, 1, count);
}

bool parse_size(const char *text, uint64_t *bytes)
{
    return parse_scaled(text, size_units, 1, bytes);
}

bool parse_duration(const char *text, uint64_t default_unit_ns, uint64_t *nanoseconds)
{
    return parse_scaled(text, duration_units, default_unit_ns, nanoseconds);
}

struct shown show_count(uint64_t count)
{
    struct shown shown = {0};
    char digits[21], *out = shown.text;
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);

    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return shown;
}

static struct shown show_scaled(uint64_t count, double step, const char *const *names, int decimals)
{
    struct shown shown;
    double value = count;
    int unit = 0;

    for (; value >= step && names[unit + 1]; unit++)
        value /= step;
    snprintf(shown.text, sizeof shown.text, "%.*f %s", unit ? decimals : 0, value, names[unit]);
    return shown;
}

struct shown show_size(uint64_t bytes)
{
    return show_scaled(bytes, 1024, (const char *[]){"B", "KiB", "MiB", "GiB", "TiB", NULL}, 1);
}

struct shown show_duration(uint64_t nanoseconds)
{
    return show_scaled(nanoseconds, 1000, (const char *[]){"ns", "us", "ms", "s", NULL}, 2);
}

struct shown show_stamp(time_t time)
{
    struct shown shown = {""};
    struct tm parts;

    if (localtime_r(&time, &parts))
        strftime(shown.text, sizeof shown.text, "%Y%m%d-%H%M%S", &parts);
    return shown;
}

struct shown show_time_of_day(int64_t nanoseconds)
{
    const int64_t billion = 1000000000;
    const time_t seconds = nanoseconds / billion - (nanoseconds % billion < 0);
    struct shown shown;
    struct tm local;

    localtime_r(&seconds, &local);
    snprintf(shown.text, sizeof shown.text, "%02d:%02d:%02d.%09d", local.tm_hour, local.tm_min,
             local.tm_sec, (int)((nanoseconds % billion + billion) % billion));
    return shown;
}
