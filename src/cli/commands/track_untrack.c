#include "cli/session/batch.h"
#include "cli/session/listing_mi.h"

#include <ctype.h>

struct tracker_change {
    enum domain domain;
    bool include, all;
    VECTOR(struct change {
        enum tracked_id id;
        struct tracked_value value;
    })
    changes;
};

static void tracking_free(struct tracker_change *tracking)
{
    VECTOR_FOR_EACH(change, &tracking->changes)
        free(change->value.name);
    VECTOR_FREE(&tracking->changes);
}

static struct error *read_attribute(struct tracker_change *tracking, enum tracked_id id,
                                    const char *list)
{
    AUTO_STRINGS string_vector values = {0};

    if (id == TRACKED_PID)
        id = domain_pid_tracker(tracking->domain);
    if (!domain_tracks(tracking->domain, id))
        return error_remedy(
            error_new("The %s cannot be tracked in the user space domain", tracked_id_titles[id]),
            "Use --v%s.", tracked_id_names[id]);
    if (tracking->all) {
        VECTOR_ADD(&tracking->changes)->id = id;
        return *list ? error_new("Give values or --all, not both") : NULL;
    }
    TRY(split_list(list, "values to track, or --all", &values));
    VECTOR_FOR_EACH(value, &values) {
        struct change *change = VECTOR_ADD(&tracking->changes);

        change->id = id;
        TRY(tracked_value_parse(id, *value, &change->value));
    }
    return NULL;
}

static struct error *change_one(struct session_config *config, size_t item, void *data)
{
    const struct tracker_change *tracking = data;
    const struct change *change = &tracking->changes.items[item];

    return (tracking->include ? tracker_include : tracker_exclude)(
        &config->trackers[tracking->domain][change->id], tracking->all ? NULL : &change->value);
}

static void announce(const struct tracker_change *tracking, const struct change *change)
{
    const char *title = tracked_id_titles[change->id];
    AUTO_FREE char *number = format_string("%u", change->value.id);

    if (tracking->all)
        say("%c%s tracking policy set to `%s all`", toupper(*title), title + 1,
            tracking->include ? "include" : "exclude");
    else
        say("%s %s %s the %s tracker inclusion set", tracking->include ? "Added" : "Removed",
            change->value.name ?: number, tracking->include ? "to" : "from", title);
}

static struct error *change_trackers(struct arguments *arguments, bool include)
{
    __attribute__((cleanup(tracking_free))) struct tracker_change tracking = {
        .include = include, .all = option_given(arguments, "all")};
    AUTO_BATCH struct batch batch = {change_one, .data = &tracking};

    TRY(choose_domain(arguments, &tracking.domain));
    for (int id = 0; id < TRACKED_ID_COUNT; id++)
        FOR_EACH_GIVEN(given, arguments, tracked_id_names[id])
            TRY(read_attribute(&tracking, id, given->value));
    batch.count = tracking.changes.count;
    if (!batch.count)
        return error_remedy(error_new("At least one process attribute must be specified"),
                            "Give one such as --vpid=1234.");
    TRY(batch_run(arguments, &batch));

    struct element *trackers = add_object(result(), "process_attr_trackers"), *values = NULL;

    for (size_t i = 0; i < batch.count; i++) {
        const struct change *change = &tracking.changes.items[i];

        if (!i || change[-1].id != change->id)
            values = describe_tracker(trackers, change->id);
        add_bool(describe_tracked(values, change->id, tracking.all ? NULL : &change->value),
                 "success", true);
        if (!batch.skipped[i])
            announce(&tracking, change);
    }
    return NULL;
}

static struct error *run_track(struct arguments *arguments)
{
    return change_trackers(arguments, true);
}

static struct error *run_untrack(struct arguments *arguments)
{
    return change_trackers(arguments, false);
}

static const struct command_option options[] = {
    DOMAIN_OPTIONS,
    SESSION_OPTION,
    {"vpid", 0, "[=IDS]", .help = "Processes, as their own namespace numbers them"},
    {"vuid", 0, "[=USERS]", .help = "Users, in the process's namespace"},
    {"vgid", 0, "[=GROUPS]", .help = "Groups, in the process's namespace"},
    {"pid", 'p', "[=IDS]", .help = "Processes, as the kernel numbers them"},
    {"uid", 0, "[=USERS]", .help = "Users, for the kernel"},
    {"gid", 0, "[=GROUPS]", .help = "Groups, for the kernel"},
    {"all", 'a', .help = "Every value of the attributes given"},
    {0},
};

#define SYNOPSIS                                              \
    "(--userspace | --kernel) --ATTRIBUTE=VALUE[,VALUE]...\n" \
    "(--userspace | --kernel) --ATTRIBUTE --all"

const struct command track_command = {
    .name = "track",
    .synopsis = SYNOPSIS,
    .summary = "Record only certain processes, users or groups",
    .description = "A new session records every process. Once a value of an attribute is tracked, "
                   "it records only the processes that have a tracked value of that attribute.",
    .options = options,
    .has_result = true,
    .run = run_track,
};

const struct command untrack_command = {
    .name = "untrack",
    .synopsis = SYNOPSIS,
    .summary = "Stop recording processes, users or groups that were tracked",
    .options = options,
    .has_result = true,
    .run = run_untrack,
};
