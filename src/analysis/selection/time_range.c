#include "analysis/selection/time_range.h"

#include "base/units.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

#define BILLION INT64_C(1000000000)
#define HALF_A_DAY (12 * 3600)

/* Takes an optional fraction of a second, which must end the text. */
static bool add_fraction(const char *text, int64_t seconds, int64_t *time)
{
    int64_t nanoseconds = 0;

    if (*text == '.' && isdigit((unsigned char)text[1])) {
        text++;
        for (int64_t unit = BILLION / 10; unit && isdigit((unsigned char)*text); unit /= 10)
            nanoseconds += (*text++ - '0') * unit;
    }
    return !*text && !__builtin_mul_overflow(seconds, BILLION, time) &&
           !__builtin_add_overflow(*time, nanoseconds, time);
}

static bool parse_seconds(const char *text, int64_t *time)
{
    bool is_negative = *text == '-';
    char *rest;

    if (!isdigit((unsigned char)text[is_negative]))
        return false;

    int64_t seconds = strtoll(text + is_negative, &rest, 10);
    if (!add_fraction(rest, seconds, time))
        return false;
    *time = is_negative ? -*time : *time;
    return true;
}

static bool parse_calendar(const char *text, int64_t first, bool is_gmt, int64_t *time)
{
    /* Each form must come before those that are a prefix of it. */
    static const char *const forms[] = {"%Y-%m-%d %T", "%Y-%m-%dT%T", "%Y-%m-%d %R", "%Y-%m-%dT%R",
                                        "%Y-%m-%d",    "%T",          "%R"};
    time_t first_second = first / BILLION;

    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        struct tm parts;

        (is_gmt ? gmtime_r : localtime_r)(&first_second, &parts);
        parts.tm_hour = parts.tm_min = parts.tm_sec = 0;

        const char *rest = strptime(text, forms[i], &parts);
        if (!rest)
            continue;
        parts.tm_isdst = -1;

        time_t seconds = (is_gmt ? timegm : mktime)(&parts);
        /* In a trace that began at 23:59, 00:01 is tomorrow's. */
        if (forms[i][1] != 'Y' && seconds < first_second - HALF_A_DAY) {
            parts.tm_mday++;
            parts.tm_isdst = -1;
            seconds = (is_gmt ? timegm : mktime)(&parts);
        }
        return add_fraction(rest, seconds, time);
    }
    return false;
}

static bool parse_offset(const char *text, int64_t first, int64_t *time)
{
    uint64_t duration;
    int64_t seconds;

    if (parse_duration(text, BILLION, &duration))
        return !__builtin_add_overflow(first, duration, time);
    return parse_seconds(text, &seconds) && !__builtin_add_overflow(first, seconds, time);
}

/* A time of day or a +DURATION is placed by `first`, the time of the trace's first event. */
static struct error *parse_moment(const char *text, int64_t first, bool is_gmt, int64_t *time)
{
    /* A time may be pasted from `view` with its brackets. */
    size_t length = strlen(text);
    bool has_brackets = *text == '[' && text[length - 1] == ']';
    AUTO_FREE char *bare = copy_bytes(text + has_brackets, length - (has_brackets ? 2 : 0));

    if (*bare == '+' ? parse_offset(bare + 1, first, time)
                     : parse_seconds(bare, time) || parse_calendar(bare, first, is_gmt, time))
        return NULL;
    return error_remedy(error_new("\"%s\" is not a time", text),
                        "Write 14:02:07.25, \"2024-03-01 14:02:07\", seconds since the Epoch, or "
                        "a time after the first event such as +250ms.");
}

static struct error *find_first_time(const string_vector *paths, int64_t *first)
{
    struct reader_options quiet = reader_quiet_options();
    AUTO(reader_close) struct reader *reader = NULL;

    TRY(reader_open(paths, &quiet, &reader));

    const struct ctf_event *event = reader_next(reader);
    if (!event)
        return reader_take_error(reader);
    if (!event->class->has_time)
        return error_new("The trace has no clock, so --begin and --end cannot apply");
    *first = event->time;
    return NULL;
}

struct error *time_range_apply(const char *begin, const char *end, bool is_gmt,
                               const string_vector *paths, struct reader_options *options)
{
    int64_t first = time(NULL) * BILLION;

    if (!begin && !end)
        return NULL;

    struct error *error = find_first_time(paths, &first);
    /* A trace that is followed may not exist yet; its times are then placed by the present. */
    if (error && !options->follow)
        return error;
    error_free(error);
    options->has_range = true;
    options->begin = INT64_MIN;
    options->end = INT64_MAX;
    if (begin)
        TRY(error_prefix(parse_moment(begin, first, is_gmt, &options->begin), "--begin"));
    if (end)
        TRY(error_prefix(parse_moment(end, first, is_gmt, &options->end), "--end"));
    if (options->begin > options->end)
        return error_new("--begin %s comes after --end %s", begin, end);
    return NULL;
}

struct error *time_in_trace(const char *text, const string_vector *paths, int64_t *time)
{
    int64_t first = 0;

    TRY(find_first_time(paths, &first));
    return parse_moment(text, first, false, time);
}
