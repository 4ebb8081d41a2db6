#include "cli/selection.h"

#include "cli/event_filter.h"
#include "cli/moment.h"
#include "live/source.h"
#include "net/url.h"
#include "text/glob.h"
#include "text/nearest.h"

#include <time.h>

enum choice {
    UNDECIDED,
    ADMITTED,
    REFUSED,
};

struct selection {
    struct reader *reader;
    string_vector patterns;
    struct filter_node *filter;
    VECTOR(enum choice) choices; /* by class */
};

static struct error *find_first_time(const string_vector *paths, int64_t *first)
{
    struct reader_options quiet = reader_quiet_options();
    AUTO(reader_close) struct reader *reader = NULL;

    TRY(reader_open(paths, &quiet, &reader));

    const struct event *event = reader_next(reader);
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

static struct error *choose_patterns(const struct arguments *arguments, string_vector *patterns)
{
    for (int i = 0; i < arguments->option_count; i++) {
        if (strcmp(arguments->options[i].option->name, "event") != 0)
            continue;

        AUTO_FREE char *list = copy_string(arguments->options[i].value);
        for (char *rest = list, *pattern; (pattern = strsep(&rest, ","));) {
            pattern += strspn(pattern, " ");
            if (!*pattern)
                return error_new("--event has an empty pattern");
            *VECTOR_ADD(patterns) = copy_string(pattern);
        }
    }
    return NULL;
}

static struct error *check_pattern(const struct reader *reader, const char *pattern)
{
    struct nearest nearest = {.typed = pattern};

    for (size_t i = 0; i < reader_class_count(reader); i++) {
        const char *name = reader_class(reader, i)->name;

        if (glob_matches(pattern, name, strlen(name)))
            return NULL;
        nearest_offer(&nearest, name);
    }

    struct error *warning = error_new("No event of the trace is named `%s`", pattern);
    return nearest.best ? error_remedy(warning, "Did you mean `%s`?", nearest.best) : warning;
}

static struct error *open_live(const struct arguments *arguments, const string_vector *paths,
                               const struct reader_options *options, struct reader **reader)
{
    struct source *source;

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

    TRY(choose_patterns(arguments, &selection->patterns));
    if (option_given(arguments, "filter"))
        TRY(filter_parse(option_value(arguments, "filter"), &selection->filter));
    if (names_live_session(paths)) {
        TRY(open_live(arguments, paths, &options, &selection->reader));
    } else {
        TRY(selection_range(arguments, paths, &options));
        TRY(reader_open(paths, &options, &selection->reader));
    }
    if (!options.follow) {
        VECTOR_FOR_EACH(pattern, &selection->patterns)
            error_warn(check_pattern(selection->reader, *pattern));
        warn_of_unknown_names(selection->filter, selection->reader);
    }
    *opened = TAKE(selection);
    return NULL;
}

static __attribute__((noinline)) void choose(struct selection *selection,
                                             const struct event_class *class)
{
    bool is_admitted = !selection->patterns.count;

    VECTOR_FOR_EACH(pattern, &selection->patterns)
        is_admitted |= glob_matches(*pattern, class->name, strlen(class->name));
    while (selection->choices.count <= class->index)
        *VECTOR_ADD(&selection->choices) = UNDECIDED;
    selection->choices.items[class->index] = is_admitted ? ADMITTED : REFUSED;
}

bool selection_admits(struct selection *selection, const struct event_class *class)
{
    if (class->index >= selection->choices.count ||
        selection->choices.items[class->index] == UNDECIDED)
        choose(selection, class);
    return selection->choices.items[class->index] == ADMITTED;
}

const struct event *selection_next(struct selection *selection)
{
    for (const struct event *event; (event = reader_next(selection->reader));) {
        if (selection_admits(selection, event->class) &&
            (!selection->filter || event_passes(selection->filter, event)))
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
    reader_close(selection->reader);
    filter_node_free(selection->filter);
    string_vector_free(&selection->patterns);
    VECTOR_FREE(&selection->choices);
    free(selection);
}
