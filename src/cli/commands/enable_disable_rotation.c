#include "cli/session/batch.h"
#include "cli/session/lttng_name.h"

#include <inttypes.h>

static const struct schedule_kind {
    const char *option, *adjective, *unit, *element, *value_element;
    bool by_size;
} kinds[] = {
    {"timer", "periodic", "us", "periodic", "time_us", false},
    {"size", "size-based", "bytes written", "size_threshold", "bytes", true},
};

struct schedule {
    const struct schedule_kind *kind;
    uint64_t value; /* 0 removes it */
    uint64_t previous;
};

static struct error *set_one(struct session_config *config, size_t item, void *data)
{
    struct schedule *schedule = (struct schedule *)data + item;
    const bool by_size = schedule->kind->by_size;

    if (schedule->value)
        TRY(lttng_check_rotation(config));
    schedule->previous = by_size ? config->rotate_every_bytes : config->rotate_every_us;
    return config_set_rotation(config, by_size, schedule->value);
}

static void announce(struct element *results, const struct schedule *schedule, const char *session)
{
    const struct schedule_kind *kind = schedule->kind;
    struct element *entry = add_object(results, "rotation_schedule_result");

    entry->repeats = true;
    add_number(add_object(add_object(entry, "rotation_schedule"), kind->element),
               kind->value_element, schedule->value ?: schedule->previous);
    add_bool(entry, "success", true);
    if (schedule->value)
        say("Enabled %s rotations every %" PRIu64 " %s on session %s", kind->adjective,
            schedule->value, kind->unit, session);
    else
        say("Disabled %s rotation on session %s", kind->adjective, session);
}

/* `values` has one for each kind, or is NULL to remove the schedules. */
static struct error *set_schedules(const struct arguments *arguments, const uint64_t *values)
{
    struct schedule schedules[COUNT_OF(kinds)];
    AUTO_BATCH struct batch batch = {set_one, .data = schedules};

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (!option_given(arguments, kinds[i].option))
            continue;
        if (values && !values[i])
            return error_new("--%s cannot be 0", kinds[i].option);
        schedules[batch.count++] = (struct schedule){&kinds[i], .value = values ? values[i] : 0};
    }
    if (!batch.count)
        return error_new("Say which schedule: --timer, --size or both");
    TRY(batch_run(arguments, &batch));

    struct element *results = add_object(result(), "rotation_schedule_results");

    add_text(results, "session_name", batch.session);
    for (size_t i = 0; i < batch.count; i++)
        announce(results, &schedules[i], batch.session);
    return NULL;
}

static struct error *run_enable_rotation(struct arguments *arguments)
{
    uint64_t nanoseconds = 0, bytes = 0;

    TRY(option_duration(arguments, "timer", 1000, &nanoseconds));
    TRY(option_size(arguments, "size", &bytes));
    return set_schedules(arguments, (uint64_t[]){nanoseconds / 1000, bytes});
}

static struct error *run_disable_rotation(struct arguments *arguments)
{
    return set_schedules(arguments, NULL);
}

static const struct command_option enable_options[] = {
    SESSION_OPTION,
    {"timer", 0, "PERIOD", .help = "This often: microseconds, or with ms, s, m or h"},
    {"size", 0, "SIZE", .help = "Whenever this much has been written"},
    {0},
};

const struct command enable_rotation_command = {
    .name = "enable-rotation",
    .synopsis = "[--timer=PERIOD] [--size=SIZE]",
    .summary = "Rotate a session by time or by size",
    .options = enable_options,
    .has_result = true,
    .run = run_enable_rotation,
};

static const struct command_option disable_options[] = {
    SESSION_OPTION,
    {"timer", .help = "The schedule by time"},
    {"size", .help = "The schedule by size"},
    {0},
};

const struct command disable_rotation_command = {
    .name = "disable-rotation",
    .synopsis = "[--timer] [--size]",
    .summary = "Remove a rotation schedule",
    .options = disable_options,
    .has_result = true,
    .run = run_disable_rotation,
};
