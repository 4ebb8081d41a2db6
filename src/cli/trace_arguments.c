#include "cli/trace_arguments.h"

#include "analysis/selection/time_range.h"
#include "base/glob.h"
#include "base/list.h"
#include "base/url.h"
#include "daemon/client/client.h"
#include "stream/live/source.h"

enum {
    /* Reading must work whatever state the daemon is in. */
    PATIENCE_MS = 250
};

struct error *read_event_pairs(const struct arguments *arguments, event_pairs *pairs)
{
    FOR_EACH_GIVEN(given, arguments, "pair")
        TRY(event_pairs_add(pairs, given->value));
    return NULL;
}

/* To --event, a pair's name stands for its two events. */
static void name_halves(const event_pairs *pairs, string_vector *patterns)
{
    const size_t given = patterns->count;

    VECTOR_FOR_EACH(pair, pairs) {
        for (size_t i = 0; i < given; i++) {
            if (!glob_matches(patterns->items[i], pair->name, strlen(pair->name)))
                continue;
            *VECTOR_ADD(patterns) = copy_string(pair->begin);
            *VECTOR_ADD(patterns) = copy_string(pair->end);
            if (strcmp(patterns->items[i], pair->name) == 0) {
                free(patterns->items[i]);
                patterns->items[i] = copy_string(pair->begin);
            }
        }
    }
}

struct error *read_event_choice(const struct arguments *arguments, struct event_choice **choice)
{
    AUTO_STRINGS string_vector patterns = {0};
    AUTO_EVENT_PAIRS event_pairs pairs = {0};

    TRY(read_event_pairs(arguments, &pairs));
    FOR_EACH_GIVEN(given, arguments, "event")
        if (!list_split(given->value, ",", &patterns))
            return error_new("--event has an empty pattern");
    name_halves(&pairs, &patterns);
    return event_choice_new(&patterns, option_value(arguments, "filter"), choice);
}

struct error *read_time_range(const struct arguments *arguments, const string_vector *paths,
                              struct reader_options *options)
{
    return time_range_apply(option_value(arguments, "begin"), option_value(arguments, "end"),
                            option_given(arguments, "clock-gmt"), paths, options);
}

bool names_live_session(const string_vector *paths)
{
    VECTOR_FOR_EACH(path, paths)
        if (is_network_url(*path))
            return true;
    return false;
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

struct error *open_selection(const struct arguments *arguments, const string_vector *paths,
                             struct reader_options options, struct reader **reader,
                             struct event_choice **choice)
{
    TRY(read_event_choice(arguments, choice));
    if (names_live_session(paths))
        return open_live(arguments, paths, &options, reader);
    TRY(read_time_range(arguments, paths, &options));
    TRY(reader_open(paths, &options, reader));
    return options.follow ? NULL : event_choice_prepare(*choice, paths);
}

/* A session's path is resolved already, and looking at it would hang if its disk were stuck. */
static bool is_within(const char *inner, const char *path)
{
    AUTO_FREE char *outer = realpath(path, NULL);
    const size_t length = outer ? strlen(outer) : 0;

    return outer && strncmp(inner, outer, length) == 0 && (!inner[length] || inner[length] == '/');
}

void warn_of_unfinished_traces(const string_vector *paths)
{
    AUTO(client_close) struct client *client = NULL;
    AUTO_REPLY struct reply reply = {0};

    error_free(
        client_connect_briefly(PATIENCE_MS, &client)
            ?: client_request(client, &(struct request){.kind = REQUEST_LIST_SESSIONS}, &reply));
    VECTOR_FOR_EACH(session, &reply.sessions) {
        bool is_read = false;

        if (!session->active || !session->trace)
            continue;
        VECTOR_FOR_EACH(path, paths)
            is_read |= is_within(session->trace, *path);
        if (is_read)
            error_warn(error_remedy(
                error_new("Session %s is recording, so its newest events are not in the trace yet",
                          session->config->name),
                "`sillage stop` or `sillage rotate` writes them."));
    }
}
