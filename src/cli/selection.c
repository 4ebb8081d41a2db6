#include "cli/selection.h"

#include "base/url.h"
#include "cli/event_choice.h"
#include "cli/moment.h"
#include "stream/live/source.h"

#include <time.h>

struct selection {
    struct reader *reader;
    struct event_choice *choice;
};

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

struct error *selection_range(const struct arguments *arguments, const string_vector *paths,
                              struct reader_options *options)
{
    const char *begin = option_value(arguments, "begin"), *end = option_value(arguments, "end");
    bool is_gmt = option_given(arguments, "clock-gmt");
    int64_t first = time(NULL) * INT64_C(1000000000);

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

static struct error *open_live(const struct arguments *arguments, const string_vector *paths,
                               const struct reader_options *options, struct reader **reader)
{
    struct byte_source *source;

    if (!options->follow || paths->count > 1)
        return error_remedy(error_new("A live session can only be viewed, and only by itself"),
                            "Its trace is in the relay's output folder.");
    if (option_given(arguments, "begin") || option_given(arguments, "end"))
        return error_new("--begin and --end do not apply to a live session");
    TRY(live_source_open(paths->items[0], &source));
    return reader_open_source(source, options, reader);
}

bool names_live_session(const string_vector *paths)
{
    VECTOR_FOR_EACH(path, paths)
        if (is_network_url(*path))
            return true;
    return false;
}

struct error *selection_open(const struct arguments *arguments, const string_vector *paths,
                             struct reader_options options, struct selection **opened)
{
    AUTO(selection_close) struct selection *selection = NEW(struct selection);

    TRY(event_choice_parse(arguments, &selection->choice));
    if (names_live_session(paths)) {
        TRY(open_live(arguments, paths, &options, &selection->reader));
    } else {
        TRY(selection_range(arguments, paths, &options));
        TRY(reader_open(paths, &options, &selection->reader));
    }
    if (!options.follow)
        TRY(event_choice_prepare(selection->choice, paths));
    *opened = TAKE(selection);
    return NULL;
}

bool selection_admits(struct selection *selection, const struct event_class *class)
{
    return event_choice_may_admit(selection->choice, class);
}

const struct ctf_event *selection_next(struct selection *selection)
{
    for (const struct ctf_event *event; (event = reader_next(selection->reader));) {
        if (!selection->choice || event_choice_admits(selection->choice, event))
            return event;
    }
    return NULL;
}

struct error *selection_take_error(struct selection *selection)
{
    return reader_take_error(selection->reader);
}

const struct reader *selection_reader(const struct selection *selection)
{
    return selection->reader;
}

void selection_close(struct selection *selection)
{
    if (!selection)
        return;
    event_choice_free(selection->choice);
    reader_close(selection->reader);
    free(selection);
}
